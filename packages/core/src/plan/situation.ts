import { required } from '../errors.ts';
import type { Pins } from '../model/pins.ts';
import { REPLACEMENT_REQUESTED, type NodeRecord, type VolumeRecord } from '../model/records.ts';
import type { ClusterSpec } from '../model/spec.ts';

/** What is wanted and what is recorded: all that the planner and the steps decide by. */
export interface Situation {
  /** The file, with its dropped groups at a count of 0 for as long as they have nodes. */
  readonly spec: ClusterSpec;
  /** By hash: every spec that the nodes refer to. */
  readonly specs: ReadonlyMap<string, ClusterSpec>;
  readonly placements: Pins['placements'];
  /** By software. */
  readonly versions: Readonly<Record<string, string>>;
  /** The names of the revisions that its nodes are to have. */
  readonly revisions?: readonly string[];
  readonly nodes: readonly NodeRecord[];
  nodeNamed(name: string): NodeRecord | undefined;
  volumesOf(node: string): readonly VolumeRecord[];
  /** In a plan: the volumes that EC2 no longer has, which `volumesOf` leaves out. */
  readonly lost?: readonly VolumeRecord[];
}

export const specHashesOf = (nodes: readonly NodeRecord[]): (string | undefined)[] =>
  nodes.flatMap(({ launchedWith, readyWith, setUpWith = [] }) => [launchedWith, readyWith, ...setUpWith]);

export const specAt = (specs: Situation['specs'], hash: string | undefined): ClusterSpec =>
  required(specs.get(hash ?? ''), `the stored spec ${hash}`);

/** Whether the cluster has served, so that each change must go behind its guards. */
export const isLive = (nodes: readonly NodeRecord[]): boolean => nodes.some(({ readyWith }) => readyWith);

/** Marks the node whose replacement is asked for. An earlier request lapses unless its node is already on its way out. */
export const withRequest = (nodes: readonly NodeRecord[], asked: string | undefined): NodeRecord[] =>
  nodes.map((node) => {
    if (node.name === asked) return { ...node, condemned: REPLACEMENT_REQUESTED };
    return node.condemned === REPLACEMENT_REQUESTED && !node.leaving && !node.broken
      ? { ...node, condemned: undefined }
      : node;
  });

/**
 * A dropped group needs its rules and its rights until its last node has been drained. How its nodes go is no setting of
 * theirs, so that follows the last file that succeeded.
 */
export function withDepartingGroups(
  wanted: ClusterSpec,
  nodes: readonly NodeRecord[],
  specs: Situation['specs'],
  applied?: ClusterSpec,
): ClusterSpec {
  const departing = nodes.flatMap(({ group, launchedWith, readyWith }) => {
    const last = wanted.groups[group] ? undefined : specs.get(readyWith ?? launchedWith ?? '')?.groups[group];
    if (!last) return [];
    const { disposable, maxUnavailable } = applied?.groups[group] ?? last;
    return [[group, { ...last, count: 0, autoscale: undefined, disposable, maxUnavailable }] as const];
  });
  return departing.length > 0 ? { ...wanted, groups: { ...wanted.groups, ...Object.fromEntries(departing) } } : wanted;
}
