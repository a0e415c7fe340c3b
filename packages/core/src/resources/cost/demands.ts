import { allPages, listWhere } from '../../aws/calls.ts';
import { INSTANCES_PER_PAGE } from '../../aws/ec2-listings.ts';
import type { Instance, Tag } from '../../aws/ec2.ts';
import type { Cluster } from '../../model/cluster.ts';
import { balancersOf, exposedBalancersOf } from '../../plan/listeners.ts';
import type { Settings } from '../../settings.ts';
import { TAG, tagValue } from '../../tags.ts';
import { wantedSecurityGroups } from '../vpc/rules.ts';
import type { CostAws } from './deadline.ts';
import { disksOf, elasticIpsOf, natGatewaysOf, sum, type Asked, type Layout } from './footprint.ts';
import {
  BALANCERS,
  ELASTIC_IPS,
  GROUPS_PER_INTERFACE,
  POLICIES_PER_ROLE,
  TARGETS,
  vcpuQuota,
  volumeQuotas,
  VPCS,
  type Quota,
} from './quota-codes.ts';

/** What a file asks of one quota, beside what the account uses of it now. */
export interface Demand {
  readonly quota: Quota;
  readonly asked: readonly Asked[];
  readonly own: number;
  readonly others: number;
}

export interface UsageCheck {
  readonly aws: CostAws;
  readonly settings: Pick<Settings, 'nodeRights'>;
  /** As the plan would leave it. */
  readonly cluster: Cluster;
}

type Use = { readonly quota?: Quota; readonly count: number; readonly Tags?: Tag[] };

const layoutOf = ({ cluster }: UsageCheck): Layout => ({ spec: cluster.spec, placements: cluster.pins.placements });
const isOwn = ({ cluster }: UsageCheck, { Tags }: { Tags?: Tag[] }): boolean =>
  tagValue(Tags, TAG.clusterId) === cluster.id;

function demands(survey: UsageCheck, wanted: readonly (Asked & { quota?: Quota })[], uses: readonly Use[]): Demand[] {
  return [...Map.groupBy(wanted, ({ quota }) => quota?.code).values()].flatMap((asked) => {
    const quota = asked[0]?.quota;
    const used = (own: boolean): number =>
      sum(
        uses.filter((use) => use.quota?.code === quota?.code && isOwn(survey, use) === own).map(({ count }) => count),
      );
    return quota ? [{ quota, asked, own: used(true), others: used(false) }] : [];
  });
}

/** A node keeps its instance for as long as the group lists that type, and a new one gets the group's first. */
async function vcpus(survey: UsageCheck): Promise<Demand[]> {
  const { aws, cluster } = survey;
  const Filters = [{ Name: 'instance-state-name', Values: ['pending', 'running'] }];
  const running = await allPages(
    (NextToken) => aws.ec2.DescribeInstances({ Filters, MaxResults: INSTANCES_PER_PAGE, NextToken }),
    (page) =>
      page.Reservations?.flatMap(({ Instances = [] }) => Instances)
        // Dedicated hosts and capacity blocks have quotas of their own.
        .filter(
          ({ Placement, InstanceLifecycle }: Instance) =>
            Placement?.Tenancy !== 'host' && (InstanceLifecycle ?? 'spot') === 'spot',
        )
        .map(({ InstanceType = '', InstanceLifecycle, Tags }) => ({
          type: InstanceType,
          spot: InstanceLifecycle === 'spot',
          Tags,
        })),
  );
  const groups = Object.entries(cluster.spec.groups);
  const names = [...running.map(({ type }) => type), ...groups.flatMap(([, group]) => group.instanceType.slice(0, 1))];
  const types = await listWhere(aws.ec2.DescribeInstanceTypes, ['instance-type', names], (page) => page.InstanceTypes);
  const sizes = new Map<unknown, number | undefined>(
    types.map((type) => [type.InstanceType, type.VCpuInfo?.DefaultVCpus]),
  );
  const use = (type: string, spot: boolean, count = 1) => ({
    quota: vcpuQuota(type, spot),
    count: count * (sizes.get(type) ?? 0),
  });

  const own = Map.groupBy(
    running.filter((one) => isOwn(survey, one)),
    ({ Tags }) => tagValue(Tags, TAG.group),
  );
  const wanted = groups.flatMap(([name, { instanceType, spot, count }]) => {
    const staying = (own.get(name) ?? [])
      .filter((one) => one.spot === spot && instanceType.includes(one.type))
      .slice(0, count);
    const all = [
      use(instanceType[0] ?? '', spot, count - staying.length),
      ...staying.map(({ type }) => use(type, spot)),
    ];
    return all.map((one) => ({ ...one, path: ['groups', name, 'count'] }));
  });
  return demands(
    survey,
    wanted,
    running.map(({ type, spot, Tags }) => ({ ...use(type, spot), Tags })),
  );
}

async function volumes(survey: UsageCheck): Promise<Demand[]> {
  const { aws } = survey;
  const disks = await disksOf(aws, layoutOf(survey));
  const Filters = [{ Name: 'volume-type', Values: [...new Set(disks.map(({ type }) => type))] }];
  const present =
    disks.length === 0
      ? []
      : await allPages(
          (NextToken) => aws.ec2.DescribeVolumes({ Filters, MaxResults: 500, NextToken }),
          (page) => page.Volumes,
        );
  const use = (type: string, size = 0, iops = 0) => [
    { quota: volumeQuotas(type).storage, count: size },
    { quota: volumeQuotas(type).iops, count: iops },
  ];
  return demands(
    survey,
    disks.flatMap(({ type, size, iops = 0, count, path }) =>
      use(type, size * count, iops * count).map((one) => ({ ...one, path })),
    ),
    present.flatMap(({ VolumeType = '', Size, Iops, Tags }) =>
      use(VolumeType, Size, Iops).map((one) => ({ ...one, Tags })),
    ),
  );
}

async function addresses(survey: UsageCheck): Promise<Demand[]> {
  const wanted = elasticIpsOf(layoutOf(survey)).filter(({ count }) => count > 0);
  if (wanted.length === 0) return [];
  const { Addresses = [] } = await survey.aws.ec2.DescribeAddresses({});
  // Addresses from the account's own pools, and those that a service manages, do not count.
  const counted = Addresses.filter(
    ({ PublicIpv4Pool = 'amazon', ServiceManaged }) => PublicIpv4Pool === 'amazon' && !ServiceManaged,
  );
  const quota = ELASTIC_IPS;
  return demands(
    survey,
    wanted.map((one) => ({ ...one, quota })),
    counted.map(({ Tags }) => ({ quota, count: 1, Tags })),
  );
}

async function networks(survey: UsageCheck): Promise<Demand[]> {
  const { aws, cluster } = survey;
  if (natGatewaysOf(layoutOf(survey)) === 0) return [];
  const vpcs = await allPages(
    (NextToken) => aws.ec2.DescribeVpcs({ NextToken }),
    (page) => page.Vpcs,
  );
  const uses = vpcs
    .filter(({ OwnerId = cluster.aws.account }) => OwnerId === cluster.aws.account)
    .map(({ Tags }) => ({ quota: VPCS, count: 1, Tags }));
  return demands(survey, [{ quota: VPCS, count: 1, path: ['network', 'create'] }], uses);
}

async function balancers({ aws, cluster: { spec, pins } }: UsageCheck): Promise<Demand[]> {
  const asked = balancersOf(spec).map(({ path }) => ({ path, count: 1 }));
  if (asked.length === 0) return [];
  const all = await allPages(
    (Marker) => aws.elb.DescribeLoadBalancers({ Marker }),
    (page) => page.LoadBalancers?.filter(({ Type }) => Type === 'network'),
  );
  const arns = [pins.loadBalancer, ...Object.values(pins.exposed ?? {})].map((record) => record?.arn);
  const own = all.filter(({ LoadBalancerArn }) => arns.includes(LoadBalancerArn)).length;
  const targets = exposedBalancersOf(spec).map(({ listeners, path }) => {
    const count = sum(listeners.flatMap(({ groups }) => groups.map((name) => spec.groups[name]?.count ?? 0)));
    return { quota: TARGETS, asked: [{ path, count }], own: 0, others: 0 };
  });
  return [{ quota: BALANCERS, asked, own, others: all.length - own }, ...targets];
}

/** Quotas on each interface and role. What Drover adds to the file's own counts too. */
function perGroup({ cluster, settings }: UsageCheck): Demand[] {
  const { spec, pins } = cluster;
  const sites = Object.entries(pins.placements).map(
    ([name, { vpcId = 'new', subnets }]) => [name, { vpcId, subnets }] as const,
  );
  const drovers = wantedSecurityGroups(cluster, Object.fromEntries(sites));
  return Object.entries(spec.groups).flatMap(([name, { iam, ssm }]) => {
    const demand = (quota: Quota, field: string[], given: number, added: number): Demand[] =>
      given === 0
        ? []
        : [
            {
              quota: { ...quota, what: `${quota.what}, ${added} of them Drover's own` },
              asked: [{ path: ['groups', name, ...field], count: given + added }],
              own: 0,
              others: 0,
            },
          ];
    const [given, added] = [
      pins.placements[name]?.securityGroupIds.length ?? 0,
      drovers.filter(({ members }) => members.includes(name)).length,
    ];
    return [
      ...demand(GROUPS_PER_INTERFACE, ['securityGroups'], given, added),
      ...demand(
        POLICIES_PER_ROLE,
        ['iam', 'managedPolicies'],
        new Set(iam.managedPolicies).size,
        Number(ssm) + Number(Boolean(settings.nodeRights.guardArn)),
      ),
    ];
  });
}

/** By what each is about. */
export const USAGE_CHECKS: Readonly<Record<string, (survey: UsageCheck) => Promise<Demand[]> | Demand[]>> = {
  vCPUs: vcpus,
  volumes,
  'Elastic IP addresses': addresses,
  VPCs: networks,
  'load balancers': balancers,
  groups: perGroup,
};
