import type { HealthRecord } from '../model/health.ts';
import type { Scale } from '../model/operations.ts';
import type { ClusterRecord, NodeRecord } from '../model/records.ts';
import type { Resize, ScalingFailure } from '../model/scaling.ts';
import { nodeName, type ClusterSpec } from '../model/spec.ts';
import { counted } from '../text.ts';
import { recordedProblems } from './health.ts';
import { freeIndexes } from './sizes.ts';
import { groupIn, isWanted, wantedIndexes } from './wanted.ts';

/** A cluster as it stands. Its spec is `sized`. */
export interface Fleet {
  readonly spec: ClusterSpec;
  readonly nodes: readonly NodeRecord[];
}

interface Decision extends Pick<Resize, 'group' | 'reason' | 'count'> {
  /** One entry for each node to add, which may name its zone. */
  readonly zones?: readonly (string | undefined)[];
  readonly leaving?: readonly NodeRecord[];
}

/** Makes a decision exact. What earlier scaling has left behind in the group is taken up again, or goes too. */
export function resizeOf({ spec, nodes }: Fleet, { zones = [], leaving = [], ...decision }: Decision): Resize {
  const indexes = freeIndexes([...wantedIndexes(groupIn(spec, decision.group))], zones.length);
  const strays = nodes.filter(
    (node) => node.group === decision.group && !isWanted(spec, node) && !indexes.includes(node.index),
  );
  return {
    ...decision,
    add: indexes.map((index, at) => ({ index, zone: zones[at] })),
    remove: [...leaving, ...strays].map(({ index }) => index),
  };
}

export const recordsFor = ({ name }: ClusterSpec, { group, add }: Resize): NodeRecord[] =>
  add.map((one) => ({ ...one, name: nodeName(name, group, one.index), group, phase: 'planned', generation: 0 }));

export function scaleOf(resizes: readonly Resize[], nodes: readonly NodeRecord[], health?: HealthRecord): Scale {
  const down = recordedProblems(health, nodes).filter(({ kind }) => kind !== 'sick' && kind !== 'unfinished');
  return { resizes, absent: down.map(({ node }) => node.name) };
}

export const namesIn = (cluster: string, { resizes }: Scale): string[] =>
  resizes.flatMap(({ group, add, remove }) =>
    [...add.map(({ index }) => index), ...remove].map((index) => nodeName(cluster, group, index)),
  );

export function describeResize({ group, add, remove, reason }: Resize): string {
  const change =
    add.length > 0 ? `gets ${counted(add.length, 'more node')}` : `loses ${counted(remove.length, 'node')}`;
  return `Group ${group} ${change}: ${reason}`;
}

/** New nodes must not get a file that the others lack, so scaling waits until all have had the latest one. */
export const isSettled = ({ state, specHash, rolledOutSpecHash, restoring }: ClusterRecord): boolean =>
  !restoring && (state === 'ready' || state === 'degraded' || (state === 'failed' && rolledOutSpecHash === specHash));

/** Gives the time from which a group is scaled again: after 2 minutes, and twice as long each time, up to an hour. */
export const retriesAt = ({ at, times }: ScalingFailure): number => Date.parse(at) + Math.min(2 ** times, 60) * 60_000;

/** Tests whether these nodes can all go, and still leave one that can mount the volumes in each of their zones. */
export function keepsZones(
  mounting: readonly NodeRecord[],
  zones: ReadonlySet<string>,
  leaving: readonly NodeRecord[],
): boolean {
  const staying = mounting.filter((node) => !leaving.includes(node) && node.readyWith && !node.broken);
  return leaving.every(
    (node) => !mounting.includes(node) || !zones.has(node.zone ?? '') || staying.some(({ zone }) => zone === node.zone),
  );
}
