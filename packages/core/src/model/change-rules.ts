import { canonicalJson } from '../digest.ts';
import type { Problem } from '../errors.ts';
import { isMap } from './fields/scalars.ts';
import type { GroupPlacement } from './pins.ts';
import type { NodeRecord, VolumeRecord } from './records.ts';
import type { ClusterSpec, GroupSpec } from './spec.ts';

/**
 * How an edit reaches a live cluster.
 * - `replace`: only a launch or a first boot can bring it about.
 * - `restart`: the node's agents restart.
 * - `upgrade`: the agents that run another release restart.
 * - `update`: the node changes in place, and nothing restarts.
 * - `cluster`: no node is touched. It changes AWS resources, workloads, or what Drover does later.
 */
export type Effect = 'replace' | 'restart' | 'upgrade' | 'update' | 'cluster';

/** A live node, between the file that it has and the one that is wanted. */
export interface EditedNode {
  readonly record: NodeRecord;
  readonly was: GroupSpec;
  readonly is: GroupSpec;
  /** The files that it was launched with, was last ready with, and is wanted to have. */
  readonly files: { readonly launched?: ClusterSpec; readonly ready?: ClusterSpec; readonly wanted: ClusterSpec };
  readonly placement: GroupPlacement | undefined;
  readonly hasSoftware: boolean;
  /** Whether it runs software that the load balancer can lead to. */
  readonly mayBeBalanced: boolean;
}

/** What a refusal can go by, besides the fields. */
export interface EditedEntry {
  readonly node: EditedNode;
  /** The node's existing disks of the volume that the field belongs to. */
  readonly disks: readonly VolumeRecord[];
  /** Whether some node has lost that volume, and is about to get a new one. */
  readonly isMadeAnew: boolean;
}

export type Refused = Omit<Problem, 'path'> | undefined;

type Section<T> = Extract<T, object>;

/** How one field of the file changes a live cluster. `Parent` is the section that has the field. */
export interface Rule<T, Parent> {
  /** With `fields` or `each`, this is the effect of adding or removing the whole section. */
  readonly effect: Effect | ((node: EditedNode) => Effect);
  /** Gives one spelling to all the values that mean the same. */
  readonly canonical?: (value: T, parent: Parent, spec: ClusterSpec) => T;
  /** Tests whether two values mean the same, where that depends on which of them came first. */
  readonly isNoEdit?: (was: Parent, is: Parent) => boolean;
  /** Judges a group's field by the node's instance, where an edit alone does not tell whether the node still fits. */
  readonly isOutdated?: (node: EditedNode) => boolean;
  /** Refuses an edit that cannot take effect, or would lose data. */
  readonly refusal?: (was: Parent, is: Parent, entry: EditedEntry) => Refused;
  readonly fields?: Rules<Section<T>>;
  /** The rule for each entry of a map whose keys are the user's. */
  readonly each?: Rule<Section<T>[keyof Section<T>], T>;
}

/** A list must say whether its order matters, with `set` or `ordered`. */
type Spelling<T> = [NonNullable<T>] extends [readonly unknown[]] ? { readonly canonical: unknown } : unknown;

/** A rule for every field of a section. A field that has none does not compile. */
export type Rules<T, Parent = T> = { readonly [Field in keyof T]-?: Rule<T[Field], Parent> & Spelling<T[Field]> };

/** Sorts every list in a value, at any depth, and drops repeated items. */
export function unordered<T>(value: T): T {
  if (isMap(value)) return Object.fromEntries(Object.entries(value).map(([key, one]) => [key, unordered(one)])) as T;
  if (!Array.isArray(value)) return value;
  const byText = new Map(value.map(unordered<unknown>).map((item) => [canonicalJson(item), item]));
  return [...byText.keys()].sort().map((text) => byText.get(text)) as T;
}

interface ListRule {
  readonly effect: Rule<unknown, unknown>['effect'];
  readonly canonical: <T>(value: T) => T;
}

export const set = (effect: ListRule['effect']): ListRule => ({ effect, canonical: unordered });
export const ordered = (effect: ListRule['effect']): ListRule => ({ effect, canonical: (value) => value });

export const REPLACE = { effect: 'replace' } as const;
export const RESTART = { effect: 'restart' } as const;
export const UPGRADE = { effect: 'upgrade' } as const;
export const UPDATE = { effect: 'update' } as const;
export const NO_NODE = { effect: 'cluster' } as const;
