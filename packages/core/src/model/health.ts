import type { ActionResult } from './actions.ts';

/** What the check document can look at on a node. `unit` is a program's own, and `service` one from the file. */
export type Probe =
  | { readonly kind: 'unit' | 'service'; readonly name: string; readonly user?: string }
  | { readonly kind: 'mount'; readonly path: string }
  | { readonly kind: 'reboot' }
  | {
      readonly kind: 'api';
      readonly port: number;
      readonly path: string;
      readonly caFile: string;
      readonly text?: string;
    };

/** One call of `systemctl` that may mend a fault. */
export interface UnitRemedy {
  readonly verb: 'start' | 'restart';
  readonly unit: string;
  readonly user?: string;
}

/** One thing that is wrong inside a node. */
export interface Fault {
  readonly kind: Exclude<Probe['kind'], 'service' | 'reboot'> | 'full' | 'member';
  readonly reason: string;
  /** The software that does not work on the node. */
  readonly software?: string;
  readonly remedies?: readonly UnitRemedy[];
  /** The fault lies with the servers if no node of the cluster passes this probe. This is what to say then. */
  readonly ifEverywhere?: string;
}

/** A probe, and what its result means. */
export interface NodeCheck {
  readonly probe: Probe;
  judge(result: ActionResult): Fault | undefined;
}

/** `doomed` is a spot instance that EC2 is taking back, `sick` has faults, and `unfinished` was left half changed. */
export type ProblemKind = 'dead' | 'doomed' | 'stopped' | 'unreachable' | 'sick' | 'unfinished';

export interface HealthProblem {
  readonly kind: ProblemKind;
  readonly reason: string;
  readonly faults?: readonly Fault[];
  /** When a check first found a problem of this kind. */
  readonly since?: string;
  /** When the node last answered a check. */
  readonly seenAt?: string;
}

/** The rungs of the ladder of repair, lowest first. */
export type Rung = 'start' | 'reboot' | 'replace';

/** What has been tried on a node since a scheduled check last found it healthy. */
export interface Attempt {
  /** The highest rung so far. */
  readonly rung: Rung;
  readonly at: string;
  /** Counts the attempts since it reached that rung. */
  readonly times: number;
  /** The units, mounts among them, whose faults the attempts were for. */
  readonly units?: readonly string[];
  /** For a replacement: the spec that it goes by. */
  readonly specHash?: string;
}

/** Nodes that share a value are stored together, so that a thousand with one problem fit into an item. */
export type ByNodes<T> = readonly { readonly nodes: readonly string[]; readonly value: T }[];

/** The latest look at a cluster's nodes. A node that it does not name was healthy. */
export interface HealthRecord {
  readonly checkedAt: string;
  readonly problems: ByNodes<HealthProblem>;
  /** What is wrong with no node in particular. */
  readonly general: readonly string[];
  readonly attempts: ByNodes<Attempt>;
  /** The nodes whose updates wait for a reboot, which is no fault. */
  readonly rebootsDue?: readonly string[];
}

export function byNodes<T>(values: Iterable<readonly [string, T]>): ByNodes<T> {
  const alike = Map.groupBy(values, ([, value]) => JSON.stringify(value));
  return [...alike].map(([value, some]) => ({ nodes: some.map(([name]) => name), value: JSON.parse(value) as T }));
}

export const byName = <T>(stored: ByNodes<T> = []): Map<string, T> =>
  new Map(stored.flatMap(({ nodes, value }) => nodes.map((name) => [name, value] as const)));
