import { createAuthority } from '../crypto/authority.ts';
import { required } from '../errors.ts';
import { groupIn } from '../plan/wanted.ts';
import { softwareIn } from '../software/registry.ts';
import { guestsToRotate } from '../state/joins.ts';
import { deriveSecrets } from '../state/secrets/derive.ts';
import { isReplacingCa, withSeedFrom } from '../state/secrets/next-root.ts';
import type { RootSecrets } from '../state/secrets/secret-store.ts';
import { updateCluster } from '../state/update-cluster.ts';
import { linkTo, type Link, type NodeContext } from './nodes/context.ts';
import { requireNoOutsiders } from './nodes/outsiders.ts';
import { sessionFor } from './nodes/session.ts';
import { settleKeys, settleTokens } from './nodes/settle-keys.ts';

/** A rotation also finishes the replacement of the CA that an earlier one has begun. */
const replacesCa = ({ operation: { options }, cluster, root }: Link): boolean =>
  !options?.forHost && (Boolean(options?.ca ?? cluster.data.replacingCa) || isReplacingCa(root));

/** Makes the servers accept the next tokens and keys beside the present ones. */
async function admit(link: Link, next: RootSecrets): Promise<void> {
  const { progress, spec, derived, operation } = link;
  const secrets = { ...derived, ...deriveSecrets(next, derived.referenced) };
  for (const one of operation.options?.forHost ? [] : softwareIn(spec)) {
    await progress.once(`token of ${one.name}`, async () =>
      one.rotation?.tokens?.admit(sessionFor(link, one), secrets),
    );
  }
  // The next tokens are used from here on, as the present ones may have been deleted.
  const ahead = { ...link, derived: secrets };
  if (replacesCa(link) && !isReplacingCa(next)) await requireNoOutsiders(ahead);
  for (const one of softwareIn(spec).filter(({ rotation }) => rotation?.sharedKeys?.areOwn(spec))) {
    await progress.once(`admit ${one.name}`, async () =>
      one.rotation?.sharedKeys?.admit(sessionFor(ahead, one), secrets),
    );
  }
}

/** The parameter is written last, so that whatever finds the next secrets there also finds the work that they bring. */
async function commit(link: Link, next: RootSecrets): Promise<void> {
  const { spec, inventory, store, owner, secrets, clock, operation } = link;
  const agents = softwareIn(spec).filter((one) => one.rotation?.sharedKeys);
  const nodes = inventory.nodes.filter(({ group }) => agents.some((one) => one.runsOn(groupIn(spec, group), spec)));
  await inventory.save({ nodes: nodes.map((node) => ({ ...node, stale: 'its tokens are rotated' })) });
  const hasHolders = !operation.options?.forHost && (await guestsToRotate(store, owner.cluster, false)).length > 0;
  await updateCluster(store, owner.cluster, {
    state: 'updating',
    unsettled: true,
    ...(hasHolders && { guestsDue: true }),
    ...(replacesCa(link) && { replacingCa: true }),
  });
  const needsAuthority = replacesCa(link) && !isReplacingCa(next);
  const added = needsAuthority && {
    nextAuthority: await createAuthority(`${owner.cluster} ${next.rotation}`, clock.now()),
  };
  await secrets.replace(owner, { ...next, ...added });
}

/**
 * The cluster's secrets change only once the servers accept the next ones. The operators' tokens are revoked at once,
 * and the rounds that follow bring each node its own.
 */
export async function rotateKeys(context: NodeContext): Promise<void> {
  const { progress, owner, secrets, operation } = context;
  await progress.once('commit', async () => {
    const link = await linkTo(context);
    const rotation = await progress.once('next', () => Promise.resolve((link.derived.rotation ?? 0) + 1));
    const root = replacesCa(link) && !isReplacingCa(link.root) ? withSeedFrom(link.root, rotation) : link.root;
    if (root !== link.root) await secrets.replace(owner, root);
    const next = { ...root, rotation, generation: operation.options?.forHost ? root.generation : rotation };
    await admit(link, next);
    await commit(link, next);
  });
  const cluster = required(await context.store.cluster(owner.cluster), 'the cluster');
  const link = await linkTo({ ...context, cluster });
  await settleTokens(link);
  await settleKeys(link);
}
