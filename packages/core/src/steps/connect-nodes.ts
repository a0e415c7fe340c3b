import { findInstancesById } from '../aws/ec2-listings.ts';
import type { Jump } from '../model/phases.ts';
import { connectNodes } from '../resources/connect-nodes.ts';
import { softwareIn } from '../software/registry.ts';
import { ownerFilters } from '../tags.ts';
import { updatePeerRules } from './network/peers.ts';
import { connectResources, dataOf, type ResourceContext as Context } from './network/resources.ts';
import { absentIn } from './operation/situation.ts';

/** A live node that gives up its Elastic IP gets another public address from EC2, or none. */
async function ownAddresses({ aws, inventory, owner, spec }: Context): Promise<[string, string | undefined][]> {
  const nodes = inventory.nodes.filter(
    ({ group, readyWith, phase, publicIp }) =>
      readyWith && phase !== 'ready' && publicIp && !spec.groups[group]?.elasticIp,
  );
  const ids = nodes.flatMap(({ instanceId }) => instanceId ?? []);
  const instances = await findInstancesById(aws.ec2, ids, ownerFilters(owner));
  const addresses = new Map(instances.map(({ InstanceId, PublicIpAddress }) => [InstanceId, PublicIpAddress]));
  return nodes.map(({ name, instanceId }) => [name, addresses.get(instanceId)]);
}

export async function connectNodesStep(context: Context): Promise<Jump | undefined> {
  const { inventory, progress, spec } = context;
  // Some dead nodes are left alone, and nothing can be connected to those.
  const [data, absent] = [dataOf(context), absentIn(context)];
  const members = data.members.filter(({ name }) => !absent.includes(name));
  // First, as a security group that the file has dropped cannot go while a peer's rule names it.
  await updatePeerRules(context, false);
  const addresses = await connectNodes(context, { ...data, members }, progress);
  const moved = [...Object.entries(addresses), ...(await ownAddresses(context))].filter(
    ([name, address]) => inventory.node(name).publicIp !== address,
  );
  await inventory.save({ nodes: moved.map(([name, publicIp]) => ({ ...inventory.node(name), publicIp })) });
  await connectResources(context);
  const takesCommands = softwareIn(spec).length > 0 || Object.values(spec.groups).some(({ ssm }) => ssm);
  return takesCommands ? undefined : 'Check health';
}
