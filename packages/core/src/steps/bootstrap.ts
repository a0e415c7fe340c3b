import { digest } from '../digest.ts';
import { softwareIn } from '../software/registry.ts';
import { KEY } from '../state/keys.ts';
import { restoreState } from './backups/restore.ts';
import type { NodeContext } from './nodes/context.ts';
import { inTurn } from './nodes/in-turn.ts';
import { updateScrapers } from './nodes/scrapers.ts';
import { ownNodes } from './operation/unwell.ts';

/** Runs when a node has changed, and when one has gone, whose tokens must then be revoked. */
export async function bootstrap(context: NodeContext): Promise<void> {
  const { inventory, spec, store, owner } = context;
  const all = softwareIn(spec);
  if (all.length === 0) return;
  const key = KEY.software(owner.clusterId, 'drover', 'bootstrapped');
  const instances = digest(inventory.nodes.map(({ instanceId }) => instanceId).sort());
  if (inventory.nodes.every(({ phase }) => phase === 'ready') && (await store.table.get(key))?.data === instances)
    return;
  await restoreState(context);
  await inTurn(context, all, (software, session) => software.bootstrap(session));
  // A node's own services may need these files. The other nodes get theirs once, after the last round.
  await updateScrapers(
    context,
    ownNodes(context).filter(({ phase }) => phase !== 'ready'),
    false,
  );
  await store.table.write([{ ...key, data: instances }]);
}
