import { required } from '../../errors.ts';
import type { Member } from '../../model/cluster.ts';
import { wantedNodes } from '../../plan/wanted.ts';
import { change, forEach } from '../eventual-consistency.ts';
import { tagged, type ClusterNetworkContext } from '../network-context.ts';
import { adopt, ownAddresses, type Inventory } from '../vpc/inventory.ts';
import { sweep, untilRemoved } from '../vpc/sweep.ts';

const PREFIX = 'nodes/';

async function ensureAddress(
  context: ClusterNetworkContext,
  found: Inventory['addresses'],
  { name, instanceId }: Member,
) {
  const { aws } = context;
  const part = PREFIX + name;
  const existing = await adopt(context, found, part, (address) => address.AssociationId);
  const { AllocationId, PublicIp } =
    existing ?? (await aws.ec2.AllocateAddress({ Domain: 'vpc', ...tagged(context, 'elastic-ip', part) }));
  if (existing?.InstanceId !== instanceId) {
    await change(context, () =>
      aws.ec2.AssociateAddress({ AllocationId, InstanceId: instanceId, AllowReassociation: true }),
    );
  }
  return { name, part, id: AllocationId, ip: required(PublicIp, `The address of ${name}`) };
}

/** An address belongs to a node's name, so a node that replaces another takes it over. Returns them by that name. */
export async function connectElasticIps(context: ClusterNetworkContext): Promise<Record<string, string>> {
  const { spec, members } = context.cluster;
  const list = async () => (await ownAddresses(context)).filter(({ part }) => part.startsWith(PREFIX));
  const before = await list();
  const held = await forEach(
    members.filter((member) => member.spec.elasticIp),
    (member) => ensureAddress(context, before, member),
  );

  // An allocation whose answer was lost and that the SDK sent again has left a twin.
  const found = held.every(({ id }) => before.some((address) => address.id === id)) ? before : await list();
  const wanted = new Set(
    wantedNodes(spec).flatMap(({ name, group }) => (spec.groups[group]?.elasticIp ? PREFIX + name : [])),
  );
  const chosen = new Map(held.map(({ part, id }) => [part, id]));
  // A node of a group that has left the file may still need its address to be drained.
  const isLeaving = (instanceId?: string) => instanceId && !members.some((member) => member.instanceId === instanceId);
  const addresses = found.filter(({ part, id, InstanceId }) =>
    chosen.has(part) ? chosen.get(part) !== id : !wanted.has(part) && !isLeaving(InstanceId),
  );
  if (addresses.length > 0) await untilRemoved(context, 'unused addresses', () => sweep(context, { addresses }));
  return Object.fromEntries(held.map((address) => [address.name, address.ip]));
}
