import type { EventBridge } from '../../aws/eventbridge.ts';
import type { Aws } from '../../aws/services.ts';
import type { PhaseOf } from '../../model/phases.ts';
import type { Runtime } from '../../runtime.ts';
import { stepFunctionsExecutions, type Executions } from '../../state/executions.ts';
import { openStore } from '../../state/open-store.ts';
import { parameterSecrets, type SecretStore } from '../../state/secrets/secret-store.ts';
import { runSteps, type RunStep, type Step } from '../../workflow/worker.ts';
import { awaitReceipt } from '../await-receipt.ts';
import { forgetCluster } from '../forget-cluster.ts';
import { handOver } from '../hand-over.ts';
import { letClusterGo } from '../let-cluster-go.ts';
import { reconcileGuests } from '../reconcile-guests.ts';
import { recordFailure } from '../record-failure.ts';
import { recordSuccess } from '../record-success.ts';
import { reissueGuests } from '../reissue-guests.ts';
import { resizeGroups } from '../resize-groups.ts';
import { rotateGuests } from '../rotate-guests.ts';
import { updateGuests } from '../update-guests.ts';

export const STEPS: Record<
  PhaseOf<'records'>,
  Step<{ secrets: SecretStore; executions: Executions; eventBridge: EventBridge }>
> = {
  'Record success': recordSuccess,
  'Record failure': recordFailure,
  'Resize groups': resizeGroups,
  'Hand over': handOver,
  'Reconcile guests': reconcileGuests,
  'Rotate guests': rotateGuests,
  'Reissue guests': reissueGuests,
  'Update guests': updateGuests,
  'Forget cluster': forgetCluster,
  'Await receipt': awaitReceipt,
  'Let cluster go': letClusterGo,
};

export function recordsWorker(
  runtime: Runtime,
  aws: Aws<'dynamodb' | 's3' | 'eventBridge' | 'kms' | 'sfn' | 'ssm'>,
): RunStep {
  const { settings } = runtime;
  const secrets = parameterSecrets(aws, settings);
  const executions = stepFunctionsExecutions(aws.sfn, settings.workflows);
  return runSteps(
    { ...runtime, store: openStore(runtime, aws), secrets, executions, eventBridge: aws.eventBridge },
    STEPS,
  );
}
