import type { Ec2 } from '../../aws/ec2.ts';
import type { Aws } from '../../aws/services.ts';
import type { PhaseOf } from '../../model/phases.ts';
import type { TargetCalls } from '../../resources/elb/target-health.ts';
import type { Runtime } from '../../runtime.ts';
import { openStore } from '../../state/open-store.ts';
import { runSteps, type RunStep, type Step } from '../../workflow/worker.ts';
import { attachVolumes } from '../attach-volumes.ts';
import { bringBackCsiVolumes } from '../bring-back-csi-volumes.ts';
import { bringBackVolumes } from '../bring-back-volumes.ts';
import { createVolume } from '../create-volume.ts';
import { examineInstances } from '../examine-instances.ts';
import { findSurvivors } from '../find-survivors.ts';
import { inspectMachines } from '../inspect-machines.ts';
import { launchInstances } from '../launch-instances.ts';
import { releaseBackups } from '../release-backups.ts';
import { releaseVolumes } from '../release-volumes.ts';
import { retireInstances } from '../retire-instances.ts';
import { setServersAside } from '../set-servers-aside.ts';
import { snapshotVolumes } from '../snapshot-volumes.ts';
import { swapVolume } from '../swap-volume.ts';
import { terminateInstances } from '../terminate-instances.ts';

export const STEPS: Record<PhaseOf<'machines'>, Step<{ ec2: Ec2; elb: TargetCalls }>> = {
  'Inspect machines': inspectMachines,
  'Retire instances': retireInstances,
  'Launch instances': launchInstances,
  'Attach volumes': attachVolumes,
  'Terminate instances': terminateInstances,
  'Release volumes': releaseVolumes,
  'Snapshot volumes': snapshotVolumes,
  'Bring back CSI volumes': bringBackCsiVolumes,
  'Bring back volumes': bringBackVolumes,
  'Set servers aside': setServersAside,
  'Find survivors': findSurvivors,
  'Create volume': createVolume,
  'Swap volume': swapVolume,
  'Release backups': releaseBackups,
  'Examine instances': examineInstances,
};

export function machinesWorker(runtime: Runtime, aws: Aws<'dynamodb' | 's3' | 'ec2' | 'elb'>): RunStep {
  return runSteps({ ...runtime, store: openStore(runtime, aws), ec2: aws.ec2, elb: aws.elb }, STEPS);
}
