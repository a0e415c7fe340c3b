import * as z from 'zod';
import { constraintsOn, exclusiveOf, type Constraint, type Job, type Room, type TaskGroup } from '../fit.ts';
import { holdsFor } from './constraints.ts';
import type { Template } from './template.ts';

/** About the MHz of one processor of EC2's, for a task that asks for whole cores. */
const CORE = 2500;

export const volumeSchema = z.object({
  ID: z.string(),
  Namespace: z.string(),
  Topologies: z.array(z.object({ Segments: z.record(z.string(), z.string()).nullish() }).nullable()).nullish(),
});
export type Volume = z.output<typeof volumeSchema>;

/** The allocations of one task group that Nomad cannot place. */
export interface Waiting {
  readonly job: Job;
  readonly group: TaskGroup;
  readonly count: number;
}

/** What one allocation takes. Tasks that end before the others start, or start after their end, add nothing. */
export function needOf({ job, group }: Waiting): Room {
  const asks = group.Tasks.filter(({ Lifecycle }) => !Lifecycle || Lifecycle.Sidecar).map((task) => task.Resources);
  return {
    cpu: asks.reduce((sum, ask) => sum + (ask?.Cores ? ask.Cores * CORE : (ask?.CPU ?? 0)), 0),
    memory: asks.reduce((sum, ask) => sum + (ask?.MemoryMB ?? 0), 0),
    holds: exclusiveOf(job, group),
  };
}

export function whyNoRoom(room: Room, need: Room): string | undefined {
  if (need.memory > room.memory) return `it needs ${need.memory} MB of memory, and a node has ${room.memory}`;
  if (need.cpu > room.cpu) return `it needs ${need.cpu} MHz, and a node has ${room.cpu}`;
  const taken = need.holds.find((item) => room.holds.includes(item));
  return taken === undefined ? undefined : `a system job has the port ${taken}`;
}

function isInDatacenters(datacenter: string, { Datacenters }: Job): boolean {
  const fits = ([first = '', ...others]: string[]): boolean =>
    others.length === 0
      ? first === datacenter
      : datacenter.startsWith(first) && datacenter.endsWith(others.at(-1) ?? '');
  return (Datacenters ?? ['*']).some((pattern) => fits(pattern.split('*')));
}

function whyNoVolume(template: Template, zone: string, { job, group }: Waiting, volumes: readonly Volume[]): string[] {
  return Object.values(group.Volumes ?? {}).flatMap(({ Type, Source, PerAlloc }) => {
    const isMeant = (name: string): boolean => (PerAlloc ? name.startsWith(`${Source}[`) : name === Source);
    if (Type !== 'csi') return template.hostVolumes.some(isMeant) ? [] : `the group has no host volume ${Source}`;
    const meant = volumes.filter(({ ID, Namespace }) => Namespace === job.Namespace && isMeant(ID));
    if (meant.length === 0) return `there is no CSI volume ${Source}`;
    const zones = meant.flatMap(({ Topologies }) =>
      (Topologies ?? []).flatMap((one) => Object.entries(one?.Segments ?? {}).filter(([key]) => key.endsWith('/zone'))),
    );
    // A volume with no zone is not one of EBS, and its plugin is the user's own.
    if (zones.length === 0) return [];
    if (!template.mountsCsi) return 'the group does not run the CSI plugin';
    return zones.some(([, name]) => name === zone) ? [] : `the CSI volume ${Source} is in ${zones[0]?.[1]}`;
  });
}

export interface Suitability {
  /** The zones in which a new client of the group could run the allocation. */
  readonly zones: readonly string[];
  /** Why it could not in the others. */
  readonly why?: string;
  /** Whether that is known, rather than only not ruled out. */
  readonly isSure: boolean;
}

export function suitability(template: Template, waiting: Waiting, volumes: readonly Volume[]): Suitability {
  const { job, group } = waiting;
  const drivers = group.Tasks.map(({ Driver }): Constraint => ({
    LTarget: `\${attr.driver.${Driver}}`,
    Operand: 'is_set',
  }));
  const pool = job.NodePool || 'default';
  const inPool = pool === 'all' ? [] : [{ LTarget: '${node.pool}', RTarget: pool }];
  const rules: Constraint[] = [...inPool, ...constraintsOn(job, group), ...drivers];
  const verdicts = template.zones.map((zone) => {
    const attributes = template.attributesIn(zone);
    const results = rules.map((rule) => holdsFor(attributes, rule));
    const broken = rules[results.indexOf(false)];
    const [why] = [
      ...(isInDatacenters(String(attributes('node.datacenter')), job) ? [] : ['the group is in another datacenter']),
      ...(broken ? [`it needs ${[broken.LTarget, broken.Operand ?? '=', broken.RTarget].join(' ').trim()}`] : []),
      ...whyNoVolume(template, zone, waiting, volumes),
      whyNoRoom(template.room, needOf(waiting)),
    ];
    return { zone, why, isSure: !results.includes(undefined) };
  });
  const hasDevices = group.Tasks.some(({ Resources }) => Resources?.Devices?.length);
  return {
    zones: verdicts.filter(({ why }) => !why).map(({ zone }) => zone),
    why: verdicts.find(({ why }) => why)?.why,
    isSure: verdicts.every(({ isSure }) => isSure) && !hasDevices && template.room.memory < Infinity,
  };
}
