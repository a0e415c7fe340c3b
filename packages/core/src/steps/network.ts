import { same } from '../digest.ts';
import { buildNetwork } from '../network/build.ts';
import type { NetworkCalls } from '../network/calls.ts';
import { connectNodes } from '../network/connect.ts';
import { removeNetwork } from '../network/remove.ts';
import type { Cluster } from '../software/software.ts';
import { clusterData } from '../state/cluster-data.ts';
import type { StepContext } from '../workflow/worker.ts';

type Context = StepContext & { readonly aws: NetworkCalls };

const dataOf = ({ settings, cluster, spec, pins, inventory }: Context): Cluster =>
  clusterData(settings, cluster.data, { spec, pins, nodes: inventory.nodes });

export async function buildNetworkStep(context: Context): Promise<void> {
  const { pins, store, owner, progress } = context;
  const { networks, loadBalancer } = await buildNetwork(context, dataOf(context), progress);
  const built = { ...pins, networks, loadBalancer };
  if (!same(built, pins)) await store.savePins(owner.clusterId, built);
}

export async function connectNodesStep(context: Context): Promise<void> {
  const { inventory, progress } = context;
  const addresses = await connectNodes(context, dataOf(context), progress);
  const moved = Object.entries(addresses).filter(([name, address]) => inventory.node(name).publicIp !== address);
  await inventory.save({ nodes: moved.map(([name, publicIp]) => ({ ...inventory.node(name), publicIp })) });
}

export const removeNetworkStep = (context: Context): Promise<void> =>
  removeNetwork(context, context.owner, context.progress);
