import type { Aws } from '../../aws/services.ts';
import type { PhaseOf } from '../../model/phases.ts';
import type { LookupAws } from '../../resources/lookup/account.ts';
import { resolvePlacements } from '../../resources/lookup/resolve.ts';
import { findRelease } from '../../resources/lookup/software-releases.ts';
import type { Runtime } from '../../runtime.ts';
import { openStore } from '../../state/open-store.ts';
import { parameterSecrets } from '../../state/secrets/secret-store.ts';
import { runSteps, type RunStep, type Step, type WorkerDeps } from '../../workflow/worker.ts';
import { pinVersionsAndSecrets, type PinDeps } from '../pin-versions-and-secrets.ts';

export const STEPS: Record<PhaseOf<'pins'>, Step<PinDeps>> = { 'Pin versions and secrets': pinVersionsAndSecrets };

export function pinsWorker(runtime: Runtime, aws: Aws<'dynamodb' | 's3'> & LookupAws): RunStep {
  const { settings } = runtime;
  const deps: WorkerDeps & PinDeps = {
    ...runtime,
    store: openStore(runtime, aws),
    secrets: parameterSecrets(aws, settings),
    resolvePlacements: (spec, known) => resolvePlacements({ aws, settings }, spec, known),
    pinRelease: (program, version, architectures) => findRelease(settings, program, version, architectures),
  };
  return runSteps(deps, STEPS);
}
