import { EC2Client } from '@aws-sdk/client-ec2';
import { clientOptions } from '../aws/client-options.ts';
import { machineCalls, type MachineCalls } from '../aws/machines.ts';
import { snapshotCalls, type SnapshotCalls } from '../backups/removal.ts';
import type { Runtime } from '../runtime.ts';
import { openStore } from '../state/open-store.ts';
import { setServersAside } from '../steps/backups/set-aside.ts';
import { releaseBackups, snapshotVolumes } from '../steps/backups/volumes.ts';
import { examineInstances } from '../steps/diagnose/instances.ts';
import { attachVolumes } from '../steps/machines/attach-volumes.ts';
import { inspectMachines } from '../steps/machines/inspect.ts';
import { retireInstances } from '../steps/machines/retire.ts';
import { launchInstances } from '../steps/machines/launch.ts';
import { releaseVolumes } from '../steps/machines/release-volumes.ts';
import { terminateInstances } from '../steps/machines/terminate.ts';
import type { PhaseOf } from '../workflow/phases.ts';
import { runSteps, type RunStep, type Step } from '../workflow/worker.ts';

export const STEPS: Record<PhaseOf<'machines'>, Step<{ ec2: MachineCalls; ebs: SnapshotCalls }>> = {
  'Inspect machines': inspectMachines,
  'Retire instances': retireInstances,
  'Launch instances': launchInstances,
  'Attach volumes': attachVolumes,
  'Terminate instances': terminateInstances,
  'Release volumes': releaseVolumes,
  'Snapshot volumes': snapshotVolumes,
  'Set servers aside': setServersAside,
  'Release backups': releaseBackups,
  'Examine instances': examineInstances,
};

export function createWorker(runtime: Runtime): RunStep {
  const client = new EC2Client(clientOptions(runtime.settings));
  return runSteps(
    { ...runtime, store: openStore(runtime), ec2: machineCalls(client), ebs: snapshotCalls(client) },
    STEPS,
  );
}
