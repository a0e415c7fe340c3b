import type { RouteTable, SecurityGroup, Subnet, Vpc } from '../../aws/ec2.ts';
import { required } from '../../errors.ts';
import type { GroupPlacement, SubnetPlacement } from '../../model/pins.ts';
import { tierOf } from '../../model/subnet-layout.ts';
import { tagValue } from '../../tags.ts';
import { balancerPlacement } from './balancer-subnets.ts';
import { runsIn, type Hardware } from './instance-types.ts';
import { findOne, listed, type GroupLookup, type Kind, type Path } from './lookup.ts';
import { isPublic, routingProblem, type RoutingProblem } from './routes.ts';

const nameTag = (item: Vpc | Subnet | SecurityGroup): string | undefined => tagValue(item.Tags, 'Name');

const VPC: Kind<Vpc> = { noun: 'VPC', idOf: (vpc) => vpc.VpcId, namesOf: (vpc) => [nameTag(vpc)] };
const SUBNET: Kind<Subnet> = {
  noun: 'subnet',
  idOf: (subnet) => subnet.SubnetId,
  namesOf: (subnet) => [nameTag(subnet)],
};
const SECURITY_GROUP: Kind<SecurityGroup> = {
  noun: 'security group',
  idOf: (group) => group.GroupId,
  namesOf: (group) => [group.GroupName, nameTag(group)],
};

interface Surroundings {
  readonly vpcId: string;
  /** By zone, then block, so that each lookup makes the same choices. */
  readonly subnets: readonly Subnet[];
  readonly tables: readonly RouteTable[];
  readonly hardware: Hardware;
}

const placed = (subnet: Subnet): SubnetPlacement => ({
  subnetId: required(subnet.SubnetId, "A subnet's id"),
  zone: required(subnet.AvailabilityZone, "A subnet's zone"),
  cidr: required(subnet.CidrBlock, "A subnet's block"),
});

const vpcPath = (lookup: GroupLookup): Path => (lookup.group.vpc === undefined ? ['network', 'vpc'] : lookup.at('vpc'));

async function findVpc(lookup: GroupLookup): Promise<string | undefined> {
  const { region } = lookup.settings;
  const idOrName = lookup.group.vpc ?? lookup.spec.network.vpc ?? 'default';
  const [path, vpcs] = [vpcPath(lookup), await lookup.account.vpcs()];
  if (idOrName !== 'default') return findOne(lookup, VPC, vpcs, { path, idOrName, within: region })?.VpcId;
  const hint = 'Name a VPC in `network.vpc`, or have one made with `network.create`.';
  return vpcs.find((vpc) => vpc.IsDefault)?.VpcId ?? lookup.refuse(path, `${region} has no default VPC`, hint);
}

async function obstacleIn(
  lookup: GroupLookup,
  around: Surroundings,
  subnet: Subnet,
): Promise<RoutingProblem | undefined> {
  if (!subnet.CidrBlock) return { message: 'has no IPv4 block', hint: 'Give a subnet that has one.' };
  if (runsIn(around.hardware, subnet.AvailabilityZone ?? '')) return routingProblem(lookup, subnet, around.tables);
  return {
    message: `is in ${subnet.AvailabilityZone}, which does not offer ${listed(lookup.group.instanceType)}`,
    hint: 'Leave the subnet out, or add an instance type that its zone offers.',
  };
}

async function namedSubnets(lookup: GroupLookup, around: Surroundings, names: readonly string[], at: Path) {
  const found = names.map(async (idOrName, index) => {
    const path = [...at, index];
    const subnet = findOne(lookup, SUBNET, around.subnets, { path, idOrName, within: around.vpcId });
    const obstacle = subnet && (await obstacleIn(lookup, around, subnet));
    if (obstacle) lookup.refuse(path, `${idOrName} ${obstacle.message}`, obstacle.hint);
    return subnet?.CidrBlock ? subnet : undefined;
  });
  const subnets = await Promise.all(found);
  return subnets.every((subnet) => subnet !== undefined) ? [...new Set(subnets)] : undefined;
}

/** Of the subnets that would work: those chosen before, else the private ones unless the group is to be public. */
async function chosenSubnets(lookup: GroupLookup, around: Surroundings): Promise<Subnet[] | undefined> {
  const obstacles = await Promise.all(around.subnets.map((subnet) => obstacleIn(lookup, around, subnet)));
  const usable = around.subnets.filter((_, index) => !obstacles[index]);
  if (usable.length === 0) {
    const [subnet, obstacle] = [around.subnets[0], obstacles[0]];
    const reason = obstacle ? `${subnet?.SubnetId} ${obstacle.message}` : 'it has none';
    const message = `no subnet of ${around.vpcId} suits the group ${lookup.name}: ${reason}`;
    return lookup.refuse(vpcPath(lookup), message, obstacle?.hint ?? 'Create a subnet, or use `network.create`.');
  }
  const { group } = lookup;
  // A fixed address or a brought volume decides the subnet, and may be in any of them.
  if (group.privateIps || Object.values(group.volumes).some((volume) => volume.volumeIds)) return usable;
  const before = lookup.previous[lookup.name]?.subnets ?? [];
  const wantsPublic = tierOf(group) === 'public';
  const fitting = usable.filter((subnet) => !wantsPublic || isPublic(subnet, around.tables));
  const choices = [
    before.flatMap(({ subnetId }) => fitting.filter((subnet) => subnet.SubnetId === subnetId)),
    fitting.filter((subnet) => subnet.DefaultForAz),
    fitting.filter((subnet) => isPublic(subnet, around.tables) === wantsPublic),
  ];
  return choices.find((choice) => choice.length > 0) ?? usable;
}

async function findSubnets(lookup: GroupLookup, around: Surroundings): Promise<Subnet[] | undefined> {
  const { group } = lookup;
  const { network } = lookup.spec;
  if (group.subnets) return namedSubnets(lookup, around, group.subnets, lookup.at('subnets'));
  const inherits = group.vpc === undefined || group.vpc === (network.vpc ?? 'default');
  if (inherits && network.subnets) return namedSubnets(lookup, around, network.subnets, ['network', 'subnets']);
  return chosenSubnets(lookup, around);
}

async function findSecurityGroups(lookup: GroupLookup, vpcId: string): Promise<string[]> {
  const names = lookup.group.securityGroups;
  const groups = names.length > 0 ? await lookup.account.securityGroups(vpcId) : [];
  const ids = names.flatMap((idOrName, index) => {
    const path = lookup.at('securityGroups', index);
    return findOne(lookup, SECURITY_GROUP, groups, { path, idOrName, within: vpcId })?.GroupId ?? [];
  });
  return [...new Set(ids)];
}

/** Where a group runs, and how many addresses are left there. */
export interface Site {
  readonly placement: Omit<GroupPlacement, 'image' | 'instanceTypes'>;
  readonly blocks: readonly { readonly zone: string; readonly cidr: string; readonly free: number }[];
}

export async function existingSite(lookup: GroupLookup, pendingHardware: Promise<Hardware>): Promise<Site | undefined> {
  const vpcId = await findVpc(lookup);
  if (!vpcId) return undefined;
  const [all, tables, securityGroupIds, hardware] = await Promise.all([
    lookup.account.subnets(vpcId),
    lookup.account.routeTables(vpcId),
    findSecurityGroups(lookup, vpcId),
    pendingHardware,
  ]);
  const order = (subnet: Subnet): string => `${subnet.AvailabilityZone} ${subnet.CidrBlock}`;
  const around = { vpcId, subnets: all.toSorted((a, b) => order(a).localeCompare(order(b))), tables, hardware };
  const found = await findSubnets(lookup, around);
  if (!found) return undefined;
  const subnets = found.map(placed);
  const candidates = [...found, ...around.subnets]
    .filter((subnet) => subnet.CidrBlock)
    .map((subnet) => ({ placed: placed(subnet), isPublic: isPublic(subnet, tables) }));
  return {
    placement: {
      vpcId,
      subnets,
      securityGroupIds,
      ...balancerPlacement(lookup, { vpcId, subnets, candidates }),
    },
    blocks: found.map((subnet) => ({ ...placed(subnet), free: subnet.AvailableIpAddressCount ?? Infinity })),
  };
}
