import { EC2Client } from '@aws-sdk/client-ec2';
import { IAMClient } from '@aws-sdk/client-iam';
import { SSMClient } from '@aws-sdk/client-ssm';
import { clientOptions } from '../aws/client-options.ts';
import { lookupCalls } from '../placement/calls.ts';
import { resolvePlacements } from '../placement/resolve.ts';
import type { Runtime } from '../runtime.ts';
import { parameterSecrets } from '../secrets/secret-store.ts';
import { pinRelease } from '../security/releases.ts';
import { openStore } from '../state/open-store.ts';
import { pinVersionsAndSecrets, type PinDeps } from '../steps/pin.ts';
import type { PhaseOf } from '../workflow/phases.ts';
import { runSteps, type RunStep, type Step, type WorkerDeps } from '../workflow/worker.ts';

export const STEPS: Record<PhaseOf<'pins'>, Step<PinDeps>> = { 'Pin versions and secrets': pinVersionsAndSecrets };

export function createWorker(runtime: Runtime): RunStep {
  const { settings } = runtime;
  const options = clientOptions(settings);
  const ssm = new SSMClient(options);
  const aws = lookupCalls({ ec2: new EC2Client(options), ssm, iam: new IAMClient(options) });
  const deps: WorkerDeps & PinDeps = {
    ...runtime,
    store: openStore(runtime),
    secrets: parameterSecrets(ssm, settings),
    resolvePlacements: (spec, known) => resolvePlacements({ aws, settings }, spec, known),
    pinRelease: (program, version, architectures) => pinRelease(settings.releases, program, version, architectures),
  };
  return runSteps(deps, STEPS);
}
