import { same } from '../digest.ts';
import type { Jump } from '../model/phases.ts';
import { isLive } from '../plan/situation.ts';
import { buildNetwork } from '../resources/build-network.ts';
import { findTaggedServers } from './network/peers.ts';
import { dataOf, prepareResources, type ResourceContext as Context } from './network/resources.ts';

export async function buildNetworkStep(context: Context): Promise<Jump | undefined> {
  const { store, owner, progress, operation, inventory } = context;
  const taggedServers = await findTaggedServers(context);
  const pins = await prepareResources(context);
  const rotatedBy = operation.kind === 'rotate' ? operation.id : undefined;
  const network = await buildNetwork(context, { ...dataOf({ ...context, pins }), rotatedBy }, progress);
  const built = { ...pins, ...network, taggedServers };
  if (!same(built, pins)) await store.savePins(owner.clusterId, built);
  // A cluster that has never served has no nodes to fix.
  return operation.kind === 'apply' && !isLive(inventory.nodes) ? 'Inspect machines' : undefined;
}
