import type { FirewallRule, HostNetwork } from '../../hosts/hosts.ts';
import { REGION } from '../account.ts';
import { zonesSeenFrom } from '../resolver.ts';
import { contains } from './cidr.ts';
import { liveInstances, type Ec2, type Instance } from './model.ts';
import type { Permission, Topology } from './topology.ts';

const PROTOCOLS: Readonly<Record<string, FirewallRule['protocol'] | undefined>> = {
  ...{ '-1': 'all', '1': 'icmp', '6': 'tcp', '17': 'udp' },
  ...{ icmp: 'icmp', tcp: 'tcp', udp: 'udp' },
};
const HTTPS = 443;

interface WayOut {
  hasGateway(vpcId: string): boolean;
  reachesInternet(instance: Instance): boolean;
}

export async function wayOut(topology: Topology): Promise<WayOut> {
  const [tables, gateways, nats] = await Promise.all([
    topology.list('route-table'),
    topology.list('internet-gateway'),
    topology.list('natgateway'),
  ]);
  type Place = { readonly vpcId: string; readonly subnetId: string };
  const gatewayOf = (vpcId: string) =>
    gateways.find(({ attachmentSet }) => attachmentSet?.some((entry) => entry.vpcId === vpcId));
  function defaultRoute({ vpcId, subnetId }: Place) {
    const table =
      tables.find(({ associationSet }) => associationSet?.some((entry) => entry.subnetId === subnetId)) ??
      tables.find((other) => other.vpcId === vpcId && other.associationSet?.some(({ main }) => main === 'true'));
    return table?.routeSet?.find((route) => route.destinationCidrBlock === '0.0.0.0/0');
  }
  function isPublic(place: Place): boolean {
    const gateway = gatewayOf(place.vpcId);
    return gateway !== undefined && defaultRoute(place)?.gatewayId === gateway.internetGatewayId;
  }
  return {
    hasGateway: (vpcId) => gatewayOf(vpcId) !== undefined,
    reachesInternet(instance) {
      const nat = nats.find(({ natGatewayId }) => natGatewayId === defaultRoute(instance)?.natGatewayId);
      return nat ? nat.state === 'available' && isPublic(nat) : instance.publicIp !== undefined && isPublic(instance);
    },
  };
}

function firewallRules(
  permissions: readonly Permission[] = [],
  members: ReadonlyMap<string, string[]>,
): FirewallRule[] {
  return permissions.flatMap(({ ipProtocol, fromPort, toPort, ipRanges = [], groups = [] }) => {
    const protocol = PROTOCOLS[ipProtocol];
    const cidrs = [
      ...ipRanges.map(({ cidrIp }) => cidrIp),
      ...groups.flatMap(({ groupId }) => members.get(groupId) ?? []),
    ];
    if (!protocol || cidrs.length === 0) return [];
    const ports = protocol === 'tcp' || protocol === 'udp' ? { from: Number(fromPort), to: Number(toPort) } : undefined;
    return [{ protocol, ...(ports && { ports }), cidrs }];
  });
}

type Networked = Pick<Ec2, 'instances' | 'topology' | 'zones' | 'loadBalancers'>;

/** Each instance's security groups and routes, as the hosts enforce them. */
async function hostNetworks(ec2: Networked): Promise<Map<string, HostNetwork>> {
  const [groups, routes] = await Promise.all([ec2.topology.list('security-group'), wayOut(ec2.topology)]);
  const instances = liveInstances(ec2);
  const members = new Map(groups.map(({ groupId }): [string, string[]] => [groupId, []]));
  for (const { groupIds, privateIp } of [...instances, ...ec2.loadBalancers.values()])
    for (const id of groupIds) members.get(id)?.push(`${privateIp}/32`);
  const rules = (direction: 'ipPermissions' | 'ipPermissionsEgress') =>
    new Map(groups.map((group) => [group.groupId, firewallRules(group[direction], members)]));
  const [ingress, egress] = [rules('ipPermissions'), rules('ipPermissionsEgress')];
  return new Map(
    instances.map((instance) => [
      instance.id,
      {
        ingress: instance.groupIds.flatMap((id) => ingress.get(id) ?? []),
        egress: instance.groupIds.flatMap((id) => egress.get(id) ?? []),
        internet: routes.reachesInternet(instance),
        zones: zonesSeenFrom(ec2, instance.vpcId),
      },
    ]),
  );
}

/** Callers that come while the hosts are busy share the next round. */
export function networkSync(ec2: Networked & Pick<Ec2, 'hosts'>): () => Promise<void> {
  let current: Promise<unknown> = Promise.resolve();
  let next: Promise<void> | undefined;
  return () => {
    next ??= current.then(async () => {
      next = undefined;
      if (ec2.instances.size > 0) await ec2.hosts().setNetwork(await hostNetworks(ec2));
    });
    current = next.catch(() => undefined);
    return next;
  };
}

function admits({ ipProtocol, fromPort, toPort }: Permission, port: number): boolean {
  const protocol = PROTOCOLS[ipProtocol];
  return protocol === 'all' || (protocol === 'tcp' && Number(fromPort) <= port && port <= Number(toPort));
}

export type Caller = Pick<Instance, 'privateIp' | 'groupIds'>;

/** Whether these security groups let a TCP connection in. */
export async function letsIn(
  topology: Topology,
  groupIds: readonly string[],
  port: number,
  from: Caller,
): Promise<boolean> {
  return (await topology.list('security-group'))
    .flatMap((group) => (groupIds.includes(group.groupId) ? (group.ipPermissions ?? []) : []))
    .filter((rule) => admits(rule, port))
    .some(
      ({ ipRanges, groups }) =>
        ipRanges?.some(({ cidrIp }) => contains(cidrIp, from.privateIp)) ||
        groups?.some(({ groupId }) => from.groupIds.includes(groupId)),
    );
}

/** Whether the agent can open its connections: through the proxy if it has one, else to endpoints or the internet. */
export async function reachesSsm(ec2: Pick<Ec2, 'topology'>, instance: Instance, proxyPort?: number): Promise<boolean> {
  const groups = await ec2.topology.list('security-group');
  const egress = groups
    .flatMap((group) => (instance.groupIds.includes(group.groupId) ? (group.ipPermissionsEgress ?? []) : []))
    .filter((rule) => admits(rule, proxyPort ?? HTTPS));
  if (egress.length === 0 || proxyPort !== undefined) return egress.length > 0;

  const endpoints = (await ec2.topology.list('vpc-endpoint')).filter(
    ({ vpcId, state, privateDnsEnabled }) =>
      vpcId === instance.vpcId && state === 'available' && privateDnsEnabled === 'true',
  );
  const toAnywhere = egress.some(({ ipRanges }) => ipRanges?.some(({ cidrIp }) => cidrIp === '0.0.0.0/0'));
  const internet = toAnywhere && (await wayOut(ec2.topology)).reachesInternet(instance);
  const reached = ['ssm', 'ssmmessages'].map(async (service) => {
    // Private DNS sends the agent to an endpoint even where it has another way out.
    const endpoint = endpoints.find(({ serviceName }) => serviceName === `com.amazonaws.${REGION}.${service}`);
    if (!endpoint) return internet;
    return letsIn(
      ec2.topology,
      (endpoint.groupSet ?? []).map(({ groupId }) => groupId),
      HTTPS,
      instance,
    );
  });
  return (await Promise.all(reached)).every(Boolean);
}
