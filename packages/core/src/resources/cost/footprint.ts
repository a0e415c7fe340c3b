import { listWhere } from '../../aws/calls.ts';
import type { Problem } from '../../errors.ts';
import { rootSizeOf, type GroupPlacement, type Pins } from '../../model/pins.ts';
import type { ClusterSpec, GroupSpec } from '../../model/spec.ts';
import { balancersOf, subnetsOf, type WantedBalancer } from '../../plan/listeners.ts';
import { softwareIn } from '../../software/registry.ts';
import type { CostAws } from './deadline.ts';

/** A file, and what its names resolve to. */
export interface Layout {
  readonly spec: ClusterSpec;
  readonly placements: Pins['placements'];
}

/** Some of one thing, and the field that asks for them. */
export interface Asked {
  readonly path: Problem['path'];
  readonly count: number;
}

export interface Disks extends Asked {
  readonly type: string;
  readonly size: number;
  readonly iops?: number;
  readonly throughput?: number;
}

const placedGroups = ({ spec, placements }: Layout): { name: string; group: GroupSpec; placement: GroupPlacement }[] =>
  Object.entries(spec.groups).flatMap(([name, group]) => {
    const placement = placements[name];
    return placement && group.count > 0 ? [{ name, group, placement }] : [];
  });

export const sum = (numbers: readonly number[]): number => numbers.reduce((total, one) => total + one, 0);

/** The volumes that Drover makes. Those that a file brings by id exist either way. */
export async function disksOf(aws: CostAws, layout: Layout): Promise<Disks[]> {
  const groups = placedGroups(layout);
  const unsized = groups.flatMap(({ group }) =>
    Object.values(group.volumes).flatMap(({ size, snapshot }) => (!size && snapshot) || []),
  );
  const snapshots = await listWhere(aws.ec2.DescribeSnapshots, ['snapshot-id', unsized], (page) => page.Snapshots);
  const sizes = new Map(snapshots.map(({ SnapshotId, VolumeSize }) => [SnapshotId, VolumeSize]));
  const ofNodes = groups.flatMap(({ name, group, group: { rootVolume, volumes, count }, placement }) => [
    { ...rootVolume, size: rootSizeOf(group, placement), count, path: ['groups', name, 'rootVolume'] },
    ...Object.entries(volumes)
      .filter(([, volume]) => !volume.volumeIds)
      .map(([key, volume]) => ({
        ...volume,
        size: volume.size ?? sizes.get(volume.snapshot) ?? 0,
        count: count * volume.count,
        path: ['groups', name, 'volumes', key],
      })),
  ]);
  const ofSoftware = softwareIn(layout.spec).flatMap(
    ({ workloads }) => workloads?.volumes?.declared(layout.spec) ?? [],
  );
  return [...ofNodes, ...ofSoftware.map((volume) => ({ ...volume, count: 1 }))];
}

/** A created network has one in each zone. */
export const natGatewaysOf = ({ spec, placements }: Layout): number =>
  Object.keys(spec.groups)
    .map((name) => placements[name]?.created)
    .find(Boolean)?.zones.length ?? 0;

export const elasticIpsOf = (layout: Layout): Asked[] => [
  { path: ['network', 'create'], count: natGatewaysOf(layout) },
  ...placedGroups(layout)
    .filter(({ group }) => group.elasticIp)
    .map(({ name, group }) => ({ path: ['groups', name, 'elasticIp'], count: group.count })),
];

/** A public balancer has one in each of its zones. */
function balancerAddresses(layout: Layout): number {
  const zonesOf = (balancer: WantedBalancer): Set<string> =>
    new Set(
      balancer.groups.flatMap((name) => subnetsOf(layout.placements[name], balancer) ?? []).map(({ zone }) => zone),
    );
  const facing = balancersOf(layout.spec).filter(({ scheme }) => scheme === 'public');
  return sum(facing.map((balancer) => zonesOf(balancer).size || natGatewaysOf(layout)));
}

/** Nodes are spread evenly, so those that follow their subnets are counted by the share of subnets that give one. */
export async function publicAddressesOf(aws: CostAws, layout: Layout): Promise<number> {
  const groups = placedGroups(layout).filter(({ group }) => !group.elasticIp);
  const ids = groups.flatMap(({ group, placement }) =>
    group.publicIp === undefined ? placement.subnets.map(({ subnetId }) => subnetId) : [],
  );
  const subnets = await listWhere(aws.ec2.DescribeSubnets, ['subnet-id', ids], (page) => page.Subnets);
  const giving = new Set(subnets.filter((subnet) => subnet.MapPublicIpOnLaunch).map(({ SubnetId }) => SubnetId));
  const ofNodes = groups.map(({ group: { publicIp, count }, placement: { subnets: own } }) => {
    if (publicIp !== undefined) return publicIp ? count : 0;
    return Math.ceil((count * own.filter(({ subnetId }) => giving.has(subnetId)).length) / (own.length || 1));
  });
  return sum([...ofNodes, ...elasticIpsOf(layout).map(({ count }) => count), balancerAddresses(layout)]);
}
