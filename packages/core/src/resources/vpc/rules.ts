import { required } from '../../errors.ts';
import type { Cluster } from '../../model/cluster.ts';
import type { Exposure } from '../../model/exposures.ts';
import type { GroupNetwork } from '../../model/pins.ts';
import type { ClusterSpec } from '../../model/spec.ts';
import { balancersOf, type WantedListener } from '../../plan/listeners.ts';
import type { PortRule } from '../../software/kit/aws-needs.ts';
import { softwareIn, softwareOn } from '../../software/registry.ts';

export type Sites = Readonly<Record<string, Pick<GroupNetwork, 'vpcId' | 'subnets'>>>;

/** A block, or the part name of one of the cluster's security groups. */
export type Source = { readonly cidr: string } | { readonly part: string };

export interface Rule {
  readonly description: string;
  readonly protocol: string;
  readonly ports: { readonly from: number; readonly to: number };
  readonly source: Source;
}

export interface WantedGroup {
  readonly part: string;
  readonly vpcId: string;
  /** The groups of nodes that are in it. */
  readonly members: readonly string[];
  readonly rules: readonly Rule[];
  /** For a group whose inbound rules are left to software: the tags by which that finds it. */
  readonly delegated?: Readonly<Record<string, string>>;
}

export const groupPart = (name: string): string => `groups/${name}`;
const softwarePart = (vpcId: string): string => `software/${vpcId}`;

const siteIn = (sites: Sites, name: string): Sites[string] => required(sites[name], `The network of ${name}`);

const only = (port: number): Rule['ports'] => ({ from: port, to: port });

const portsOnNodes = ({ port, exposure }: WantedListener): number[] =>
  exposure ? [...new Set([exposure.targetPort, exposure.healthPort ?? exposure.targetPort])] : [port];

function clientsOf({ pins }: Cluster, { cidrs, group }: Exposure): Source[] {
  return (cidrs ?? pins.placements[group]?.vpcBlocks ?? []).map((cidr) => ({ cidr }));
}

/** By VPC: the groups whose nodes run software. */
const sharingIn = (spec: ClusterSpec, sites: Sites): Map<string, string[]> =>
  Map.groupBy(
    Object.entries(spec.groups).flatMap(([name, group]) =>
      sites[name] && softwareOn(group, spec).length > 0 ? name : [],
    ),
    (name) => siteIn(sites, name).vpcId,
  );

/** How a rule in some VPC names groups of nodes. */
export function sourcesAmong(spec: ClusterSpec, sites: Sites): (vpcId: string, names: readonly string[]) => Source[] {
  const sharing = sharingIn(spec, sites);
  // A rule can name a group of another VPC only across a peering, so those nodes are known by their subnets.
  return (vpcId, names) => {
    const shared = sharing.get(vpcId) ?? [];
    const covered = shared.every((name) => names.includes(name)) ? shared : [];
    return names.flatMap((name): Source[] => {
      const site = siteIn(sites, name);
      if (site.vpcId !== vpcId) return site.subnets.map(({ cidr }) => ({ cidr }));
      return [{ part: covered.includes(name) ? softwarePart(vpcId) : groupPart(name) }];
    });
  };
}

/**
 * One security group for each group of nodes, which holds its rules. The nodes that run software also share one with no
 * rules, so that a port open to all of them takes one rule, of a quota of 60, however many groups there are.
 */
export function wantedSecurityGroups(cluster: Cluster, sites: Sites): WantedGroup[] {
  const { spec } = cluster;
  const siteOf = (name: string): Sites[string] => siteIn(sites, name);
  const groups = Object.entries(spec.groups);
  const sharing = sharingIn(spec, sites);
  const operators = spec.network.allowedInboundCidrs.map((cidr) => ({ cidr }));
  const ports = softwareIn(spec).flatMap((software) => software.aws.ports(spec));
  const balancers = balancersOf(spec);

  const sourcesFor = sourcesAmong(spec, sites);
  const sourcesOf = (vpcId: string, { sources }: PortRule): Source[] => {
    if (sources === 'operators') return operators;
    return 'cidrs' in sources ? sources.cidrs.map((cidr) => ({ cidr })) : sourcesFor(vpcId, sources);
  };
  const open = ({ description, protocol, ports }: Omit<Rule, 'source'>, sources: readonly Source[]): Rule[] =>
    sources.map((source) => ({ description, protocol, ports, source }));
  const balanced = (port: number) => ({ description: 'Load balancer', protocol: 'tcp', ports: only(port) });

  const own = groups.map(([name, group]): WantedGroup => {
    const { vpcId } = siteOf(name);
    const hasKey = group.keyName !== undefined || group.sshPublicKey !== undefined;
    const rules = [
      ...ports.filter((port) => port.groups.includes(name)).flatMap((port) => open(port, sourcesOf(vpcId, port))),
      ...open({ description: 'SSH', protocol: 'tcp', ports: only(22) }, hasKey ? operators : []),
      ...balancers.flatMap(({ part, listeners }) =>
        listeners
          .filter((listener) => listener.groups.includes(name))
          .flatMap(portsOnNodes)
          .flatMap((port) => open(balanced(port), [{ part }])),
      ),
      ...group.ingress.flatMap((rule) =>
        open({ ...rule, description: rule.description ?? 'Ingress of the cluster file' }, [
          ...rule.cidrs.map((cidr) => ({ cidr })),
          ...sourcesFor(vpcId, rule.groups),
        ]),
      ),
    ];
    return { part: groupPart(name), vpcId, members: [name], rules };
  });
  const shared = [...sharing].map(([vpcId, members]) => ({ part: softwarePart(vpcId), vpcId, members, rules: [] }));
  const fronts = balancers.map(({ part, listeners, groups: [name = ''] }) => ({
    part,
    vpcId: siteOf(name).vpcId,
    members: [],
    rules: listeners.flatMap(({ port, exposure }) =>
      open(balanced(port), exposure ? clientsOf(cluster, exposure) : operators),
    ),
  }));
  const delegated = softwareIn(spec)
    .flatMap((software) => software.aws.delegatedGroups?.(cluster) ?? [])
    .flatMap(({ name, groups, tags }) =>
      [...Map.groupBy(groups, (group) => siteOf(group).vpcId)].map(([vpcId, members]) => ({
        part: `${name}/${vpcId}`,
        vpcId,
        members,
        rules: [],
        delegated: tags,
      })),
    );
  return [...own, ...shared, ...fronts, ...delegated];
}
