import { softwareIn } from '../../software/registry.ts';
import { updateCluster } from '../../state/update-cluster.ts';
import type { Link } from './context.ts';
import { sessionFor } from './session.ts';

export async function settleTokens(link: Link): Promise<void> {
  for (const one of softwareIn(link.spec)) {
    await link.progress.once(`tokens of ${one.name}`, async () => one.rotation?.tokens?.settle(sessionFor(link, one)));
  }
}

/** Until this has ended, an agent that restarts with the new keys alone cannot hear the others. */
export async function settleKeys(link: Link): Promise<void> {
  const owned = softwareIn(link.spec).filter((one) => one.rotation?.sharedKeys?.areOwn(link.spec));
  for (const one of owned) {
    await link.progress.once(`settle ${one.name}`, async () => one.rotation?.sharedKeys?.settle(sessionFor(link, one)));
  }
  await updateCluster(link.store, link.cluster.data.name, { unsettled: undefined });
  if (owned.length > 0) await link.progress.report('Rotated the gossip keys');
}
