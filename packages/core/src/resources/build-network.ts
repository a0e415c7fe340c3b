import { required } from '../errors.ts';
import type { Cluster } from '../model/cluster.ts';
import type { GroupPlacement, Pins } from '../model/pins.ts';
import type { Progress } from '../model/progress.ts';
import { tierOf } from '../model/subnet-layout.ts';
import { together } from '../model/together.ts';
import { BALANCER_PART, BALANCER_PARTS, balancersOf, subnetsOf, type WantedBalancer } from '../plan/listeners.ts';
import { buildBalancer, dropBalancer } from './elb/balancer.ts';
import { forEach } from './eventual-consistency.ts';
import { buildRoles } from './iam/roles.ts';
import { networkContext, type ClusterNetworkContext, type NetworkDeps } from './network-context.ts';
import { ownSecurityGroups, takeInventory, type Inventory } from './vpc/inventory.ts';
import { buildRouting } from './vpc/routing.ts';
import { wantedSecurityGroups, type Sites } from './vpc/rules.ts';
import { buildSecurityGroups } from './vpc/security-groups.ts';
import { sweep, untilRemoved } from './vpc/sweep.ts';
import { buildVpc, type CreatedVpc } from './vpc/vpc.ts';

type Access = Pick<Pins, 'networks' | 'loadBalancer' | 'exposed'>;

const placementOf = (context: ClusterNetworkContext, group: string): GroupPlacement =>
  required(context.cluster.pins.placements[group], `The placement of ${group}`);

function sitesOf(context: ClusterNetworkContext, vpc: CreatedVpc | undefined): Sites {
  const sites = Object.entries(context.cluster.spec.groups).map(([name, group]) => {
    const { vpcId, subnets, instanceTypes } = placementOf(context, name);
    if (vpcId) return [name, { vpcId, subnets }] as const;
    const created = required(vpc, 'The created VPC');
    const offered = created.subnets[tierOf(group)].filter(({ zone }) =>
      instanceTypes.some((type) => type.zones.includes(zone)),
    );
    return [name, { vpcId: created.vpcId, subnets: offered }] as const;
  });
  return Object.fromEntries(sites);
}

function balancerSubnetIds(context: ClusterNetworkContext, balancer: WantedBalancer, vpc?: CreatedVpc): string[] {
  const subnets = balancer.groups.flatMap(
    (name) =>
      subnetsOf(placementOf(context, name), balancer) ??
      vpc?.subnets[balancer.scheme === 'public' ? 'public' : 'private'] ??
      [],
  );
  return [...Map.groupBy(subnets, ({ zone }) => zone).values()].flatMap(([first]) => first?.subnetId ?? []);
}

/** Who may reach the nodes: security groups, and the load balancers. */
async function buildAccess(
  context: ClusterNetworkContext,
  found: Inventory['securityGroups'],
  vpc?: CreatedVpc,
): Promise<Access> {
  const sites = sitesOf(context, vpc);
  const wanted = wantedSecurityGroups(context.cluster, sites);
  const ids = await buildSecurityGroups(context, found, wanted);
  const idOf = ({ part }: { part: string }): string => required(ids.get(part), part);
  const networks = Object.fromEntries(
    Object.entries(sites).map(([name, site]) => {
      const own = wanted.filter(({ members }) => members.includes(name)).map(idOf);
      return [
        name,
        { ...site, securityGroupIds: [...new Set([...own, ...placementOf(context, name).securityGroupIds])] },
      ];
    }),
  );

  const balancers = balancersOf(context.cluster.spec);
  const built = await forEach(balancers, async (balancer) => {
    const front = required(
      wanted.find(({ part }) => part === balancer.part),
      balancer.part,
    );
    const site = {
      vpcId: front.vpcId,
      subnetIds: balancerSubnetIds(context, balancer, vpc),
      securityGroupId: idOf(front),
    };
    return { ...balancer, record: await buildBalancer(context, { ...balancer, ...site }) };
  });
  // A balancer's security group is made before it and removed after it.
  for (const { part } of found)
    if (BALANCER_PARTS.includes(part) && !balancers.some((one) => one.part === part)) await dropBalancer(context, part);
  const exposed = built
    .filter(({ part }) => part !== BALANCER_PART)
    .map(({ scheme, record }) => [scheme, record] as const);
  return {
    networks,
    loadBalancer: built.find(({ part }) => part === BALANCER_PART)?.record,
    exposed: exposed.length > 0 ? Object.fromEntries(exposed) : undefined,
  };
}

/** Twins that a retry left behind, and DHCP options that have been replaced. */
async function sweepSurplus(
  context: ClusterNetworkContext,
  before: Inventory,
  inUse: ReadonlySet<unknown>,
): Promise<void> {
  const known = new Set<unknown>(Object.values(before).flatMap((parts) => parts.map(({ id }) => id)));
  // The SDK sends a call again if its answer is lost, so whatever this run made may have a twin already.
  const found = [...inUse].every((id) => id === undefined || known.has(id)) ? before : await takeInventory(context);
  const unused = <T extends { id: string }>(parts: readonly T[]): T[] => parts.filter(({ id }) => !inUse.has(id));
  const vpcs = unused(found.vpcs);
  const surplus = {
    vpcs,
    securityGroups: found.securityGroups.filter(({ VpcId }) => vpcs.some(({ id }) => id === VpcId)),
    subnets: unused(found.subnets),
    internetGateways: unused(found.internetGateways),
    routeTables: unused(found.routeTables),
    natGateways: unused(found.natGateways),
    addresses: unused(found.addresses.filter(({ part }) => part.startsWith('nat/'))),
    dhcpOptions: unused(found.dhcpOptions),
  };
  if (Object.values(surplus).flat().length > 0)
    await untilRemoved(context, 'surplus parts', () => sweep(context, surplus));
}

async function buildParts(context: ClusterNetworkContext): Promise<Access> {
  const layout = Object.keys(context.cluster.spec.groups)
    .map((name) => placementOf(context, name).created)
    .find(Boolean);
  if (!layout) return buildAccess(context, await ownSecurityGroups(context));
  const found = await takeInventory(context);
  const vpc = await buildVpc(context, found, layout);
  const [access, routing] = await together([
    buildAccess(context, found.securityGroups, vpc),
    buildRouting(context, found, vpc),
  ]);
  const subnetIds = Object.values(vpc.subnets).flatMap((subnets) => subnets.map(({ subnetId }) => subnetId));
  await sweepSurplus(
    context,
    found,
    new Set([vpc.vpcId, vpc.internetGatewayId, vpc.dhcpOptionsId, ...subnetIds, ...routing]),
  );
  return access;
}

/** Brings about all that nodes need before they launch. It reads what is there first, and changes only what differs. */
export async function buildNetwork(
  deps: NetworkDeps,
  cluster: Cluster,
  progress: Progress,
): Promise<Access & Pick<Pins, 'workloadRoles'>> {
  const context = networkContext(deps, cluster, progress);
  const [{ networks, ...balancers }, { profiles, workloadRoles }] = await together([
    buildParts(context),
    buildRoles(context),
  ]);
  const withProfiles = Object.entries(networks).map(
    ([name, network]) => [name, { ...network, instanceProfileArn: profiles.get(name) }] as const,
  );
  return { networks: Object.fromEntries(withProfiles), ...balancers, workloadRoles };
}
