import type { Cluster } from '../../../model/cluster.ts';
import { isMap } from '../../../model/fields/scalars.ts';
import { childOf } from '../../../model/paths.ts';
import type { GroupSpec } from '../../../model/spec.ts';
import { realmOf } from '../../hashicorp/joining/remote.ts';
import { NOMAD } from '../agent.ts';
import { clientMeta, hostVolumes, reserved } from '../config.ts';
import { runsPlugin } from '../csi/check.ts';
import { roomOn, type Allocation, type Client, type Room } from '../fit.ts';
import { datacenterOf } from '../settings.ts';
import { UNKNOWN, type Attributes } from './constraints.ts';

/** Linux keeps about this much of an instance's memory from Nomad. */
const KERNEL_SHARE = 0.05;

/** A running client of a group, which shows what the next will be like. */
export interface Sample {
  readonly client: Client;
  readonly allocations: readonly Allocation[];
  readonly attributes?: Readonly<Record<string, string>>;
}

/** What a new client of a group would be like. */
export interface Template {
  readonly name: string;
  readonly group: GroupSpec;
  readonly zones: readonly string[];
  readonly hostVolumes: readonly string[];
  readonly mountsCsi: boolean;
  /** What it has free once its system jobs run. An amount that is not known is infinite. */
  readonly room: Room;
  attributesIn(zone: string): Attributes;
  /** For one that goes by a sample: what would be assumed once the group has no node. */
  readonly assumed?: Template;
}

export const isSystem = (type: string | null | undefined): boolean => type?.startsWith('sys') ?? false;

function roomOf(cluster: Cluster, name: string, group: GroupSpec, sample?: Sample): Room {
  if (sample)
    return roomOn(
      sample.client,
      sample.allocations.filter(({ JobType }) => JobType === 'system'),
    );
  const { cpu = Infinity, memory = Infinity } = cluster.pins.placements[name] ?? {};
  const kept = reserved(cluster, { group: name, spec: group });
  return { cpu: cpu - kept.cpu, memory: Math.round(memory * (1 - KERNEL_SHARE)) - kept.memory, holds: [] };
}

function attributesOf(cluster: Cluster, name: string, group: GroupSpec, zone: string, sample?: Sample): Attributes {
  const extra = childOf(childOf(cluster.spec.nomad.config, 'client'), 'meta');
  const meta = { ...clientMeta(cluster, { group: name, spec: group, zone }), ...(isMap(extra) && extra) };
  const [type, ...otherTypes] = group.instanceType;
  const known = new Map<string, string | undefined | typeof UNKNOWN>([
    ['node.class', group.nodeClass ?? ''],
    ['node.pool', group.nodePool ?? 'default'],
    ['node.datacenter', datacenterOf(cluster.spec, group)],
    ['node.region', realmOf(NOMAD, cluster)],
    ['attr.kernel.name', 'linux'],
    ['attr.cpu.arch', cluster.pins.placements[name]?.image.architecture],
    ['attr.driver.docker', '1'],
    ['attr.platform.aws.placement.availability-zone', zone],
    ['attr.platform.aws.instance-type', otherTypes.length > 0 ? UNKNOWN : type],
    ...Object.entries(meta).map(([key, value]) => [`meta.${key}`, String(value)] as const),
  ]);
  return (target) => {
    if (known.has(target)) return known.get(target);
    if (target.includes('unique.') || target.startsWith('meta.connect.')) return UNKNOWN;
    if (!target.startsWith('attr.')) return undefined;
    return sample?.attributes ? sample.attributes[target.slice('attr.'.length)] : UNKNOWN;
  };
}

export function templateOf(cluster: Cluster, name: string, group: GroupSpec, sample?: Sample): Template {
  const { placements, networks } = cluster.pins;
  const offered = placements[name]?.instanceTypes.flatMap(({ zones }) => zones) ?? [];
  return {
    name,
    group,
    zones: [...new Set(networks[name]?.subnets.map(({ zone }) => zone))].filter((zone) => offered.includes(zone)),
    hostVolumes: Object.keys(hostVolumes(group)),
    mountsCsi: runsPlugin(cluster.spec)(group),
    room: roomOf(cluster, name, group, sample),
    attributesIn: (zone) => attributesOf(cluster, name, group, zone, sample),
    assumed: sample && templateOf(cluster, name, group),
  };
}
