import { timestamp } from '../clock.ts';
import { TransientError, type Failure } from '../errors.ts';
import type { SecretStore } from '../secrets/secret-store.ts';
import { endOperation } from '../state/end-operation.ts';
import { failureOfExecution } from '../workflow/failures.ts';
import type { StepContext } from '../workflow/worker.ts';
import { listAsKept } from './kept.ts';

async function end({ store, cluster, operation, clock, spec }: StepContext, failure?: Failure): Promise<void> {
  const groups = Object.keys(spec.groups);
  if (await endOperation(store, { cluster, operation, failure, groups, at: timestamp(clock) })) return;
  throw new TransientError("The cluster's record changed while the operation was ending.");
}

export const recordSuccess = (context: StepContext): Promise<void> => end(context);

export const recordFailure = (context: StepContext): Promise<void> =>
  end(context, context.operation.failure ?? failureOfExecution(context.input.error));

export async function forgetCluster(context: StepContext & { secrets: SecretStore }): Promise<void> {
  const { store, owner, secrets } = context;
  if (await store.needsSecrets(owner)) {
    const reason = 'kept state volumes and backups cannot be used without them';
    const keys = Object.values(context.pins.resources ?? {}).flatMap(({ wanted, id }) =>
      wanted.kind === 'cluster-key' && id ? [{ kind: 'KMS key', id }] : [],
    );
    const kept = [{ kind: 'secrets', id: secrets.nameOf(owner) }, ...keys];
    await listAsKept(
      context,
      kept.map((one) => ({ ...one, name: owner.cluster, reason })),
    );
  } else {
    await secrets.remove(owner);
  }
  await store.forget(owner.clusterId);
  await end(context);
}
