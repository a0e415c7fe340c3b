import { listWhere } from '../../aws/calls.ts';
import type { Aws } from '../../aws/services.ts';
import { canonicalJson } from '../../digest.ts';
import type { Cluster } from '../../model/cluster.ts';
import type { Resource } from '../../model/resources.ts';
import type { ResourceChange } from '../../model/review.ts';
import { wantedResources } from '../../plan/wanted-resources.ts';
import { accessItems } from './access-items.ts';
import { addressItems, balancerItems } from './address-items.ts';
import type { Item } from './item.ts';
import { roleItems } from './role-items.ts';
import { ruleItems } from './rule-items.ts';

/** The cluster as if it were built. What has no id yet gets a name in its place, which is the same on both sides. */
function asBuilt(given: Cluster): Cluster {
  const networks = Object.keys(given.spec.groups).map((group) => {
    const { vpcId = '<vpc>', subnets = [] } = given.pins.placements[group] ?? {};
    return [group, { vpcId, subnets, securityGroupIds: [] }] as const;
  });
  const cluster = { ...given, pins: { ...given.pins, networks: Object.fromEntries(networks) } };
  const resources = [...wantedResources(cluster)].map(([key, wanted]) => [key, { wanted, id: `<${key}>` }] as const);
  return { ...cluster, pins: { ...cluster.pins, resources: Object.fromEntries(resources) } };
}

function resourceItem([key, { kind, ...fields }]: [string, Resource]): Item[] {
  if (kind === 'made-by-workloads') return [];
  const detail = Object.entries(fields)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => `${name}: ${canonicalJson(value).replaceAll('"', '')}`);
  return [
    { kind: kind === 'cluster-key' ? 'KMS key' : kind.replaceAll('-', ' '), name: key, detail: detail.join(', ') },
  ];
}

async function subnetsThatGiveAddresses(aws: Aws<'ec2'>, clusters: readonly Cluster[]): Promise<Set<unknown>> {
  const ids = clusters.flatMap(({ pins }) =>
    Object.values(pins.networks).flatMap(({ subnets }) => subnets.map(({ subnetId }) => subnetId)),
  );
  const subnets = await listWhere(aws.ec2.DescribeSubnets, ['subnet-id', [...new Set(ids)]], (page) => page.Subnets);
  return new Set(subnets.filter((subnet) => subnet.MapPublicIpOnLaunch).map(({ SubnetId }) => SubnetId));
}

/** What comes and goes between two files. It asks the same functions as the steps that build these things. */
export async function resourceChanges(
  aws: Aws<'ec2'>,
  applied: Cluster | undefined,
  wanted: Cluster,
): Promise<ResourceChange[]> {
  const [before, after] = [applied && asBuilt(applied), asBuilt(wanted)];
  const giving = await subnetsThatGiveAddresses(aws, before ? [before, after] : [after]);
  const itemsOf = (cluster: Cluster, other: Cluster | undefined): Map<string, Item> => {
    const items = [
      ...ruleItems(cluster, other),
      ...roleItems(cluster, other),
      ...accessItems(cluster, other),
      ...[...wantedResources(cluster)].flatMap(resourceItem),
      ...balancerItems(cluster),
      ...addressItems(cluster, giving),
    ];
    return new Map(items.map((item) => [JSON.stringify([item.kind, item.name, item.detail]), item]));
  };
  const [had, has] = [before ? itemsOf(before, after) : new Map<string, Item>(), itemsOf(after, before)];
  const only = (action: ResourceChange['action'], own: Map<string, Item>, other: Map<string, Item>): ResourceChange[] =>
    [...own]
      .filter(([key]) => !other.has(key))
      .map(([, { widens = false, restricts = false, ...item }]) => ({
        action,
        ...item,
        widensAccess: action === 'create' ? widens : restricts,
      }));
  return [...only('create', has, had), ...only('remove', had, has)];
}
