import { same } from '../digest.ts';
import { buildNetwork } from '../resources/build-network.ts';
import { findTaggedServers } from './network/peers.ts';
import { dataOf, prepareResources, type ResourceContext as Context } from './network/resources.ts';

export async function buildNetworkStep(context: Context): Promise<void> {
  const { store, owner, progress, operation } = context;
  const taggedServers = await findTaggedServers(context);
  const pins = await prepareResources(context);
  const rotatedBy = operation.kind === 'rotate' ? operation.id : undefined;
  const network = await buildNetwork(context, { ...dataOf({ ...context, pins }), rotatedBy }, progress);
  const built = { ...pins, ...network, taggedServers };
  if (!same(built, pins)) await store.savePins(owner.clusterId, built);
}
