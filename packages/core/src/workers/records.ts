import { SSMClient } from '@aws-sdk/client-ssm';
import { clientOptions } from '../aws/client-options.ts';
import type { Runtime } from '../runtime.ts';
import { parameterSecrets, type SecretStore } from '../secrets/secret-store.ts';
import { openStore } from '../state/open-store.ts';
import { forgetCluster, recordFailure, recordSuccess } from '../steps/record.ts';
import type { PhaseOf } from '../workflow/phases.ts';
import { runSteps, type RunStep, type Step } from '../workflow/worker.ts';

export const STEPS: Record<PhaseOf<'records'>, Step<{ secrets: SecretStore }>> = {
  'Record success': recordSuccess,
  'Record failure': recordFailure,
  'Forget cluster': forgetCluster,
};

export function createWorker(runtime: Runtime): RunStep {
  const secrets = parameterSecrets(new SSMClient(clientOptions(runtime.settings)), runtime.settings);
  return runSteps({ ...runtime, store: openStore(runtime), secrets }, STEPS);
}
