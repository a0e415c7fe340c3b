import { timestamp } from '../clock.ts';
import { hasSecretsDue, RENEWAL_REVISION } from '../plan/renewal.ts';
import { softwareIn } from '../software/registry.ts';
import { updateCluster } from '../state/update-cluster.ts';
import { declareAccess } from './access/declare.ts';
import { linkTo, type NodeContext } from './nodes/context.ts';
import { updateSafeguards } from './nodes/safeguards.ts';
import { sessionFor } from './nodes/session.ts';

export async function renewSecrets(context: NodeContext): Promise<void> {
  const { progress, spec, clock, operation, cluster, store } = context;
  if (operation.kind !== 'rotate' && !hasSecretsDue(spec, cluster.data, clock.now())) return;
  await progress.once('safeguards', () => updateSafeguards(context));
  const link = await linkTo(context);
  for (const software of softwareIn(spec)) {
    await progress.once(software.name, async () => software.rotation?.renew?.(sessionFor(link, software)));
  }
  if (operation.kind === 'rotate' && !operation.options?.forHost) await declareAccess(context, { revokesAll: true });
  await updateCluster(store, cluster.data.name, { renewedAt: timestamp(clock), renewalRevision: RENEWAL_REVISION });
}
