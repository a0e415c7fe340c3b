import type { SecretStore } from '../state/secrets/secret-store.ts';
import type { StepContext } from '../workflow/worker.ts';
import { end } from './operation/end.ts';
import { listAsKept } from './operation/kept.ts';

export async function forgetCluster(context: StepContext & { secrets: SecretStore }): Promise<void> {
  const { store, owner, secrets } = context;
  if (await store.needsSecrets(owner)) {
    const reason = 'kept state volumes and backups cannot be used without them';
    const keys = Object.values(context.pins.resources ?? {}).flatMap(({ wanted, id }) =>
      wanted.kind === 'cluster-key' && id ? [{ kind: 'KMS key', id }] : [],
    );
    // This worker may not read parameters, so it cannot tell whether the second exists.
    const ofSecrets = {
      kind: 'secrets',
      id: secrets.nameOf(owner),
      reason: `${reason}, nor without any \`issued\` beside it`,
    };
    const kept = [ofSecrets, ...keys];
    await listAsKept(
      context,
      kept.map((one) => ({ name: owner.cluster, reason, ...one })),
    );
  } else {
    await secrets.remove(owner);
  }
  await store.forget(owner.clusterId);
  await end(context);
}
