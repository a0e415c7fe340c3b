/** EventBridge has no shorter rate. */
export const DEMAND_CHECK_SECONDS = 60;

/** Names the schedule of the check of demand. It is switched on only while some cluster has `autoscale`. */
export const demandRuleName = (stack: string): string => `${stack}-demand`;

/** One decision about the size of an autoscaled group. */
export interface Resize {
  readonly group: string;
  /** A node that has a zone must be there, for a job or its volume. */
  readonly add: readonly { readonly index: number; readonly zone?: string }[];
  readonly remove: readonly number[];
  /** The size that `drover scale` has asked for. */
  readonly count?: number;
  readonly reason: string;
}

/** Kept from when scaling a group has failed until the group has grown, or an apply has succeeded. */
export interface ScalingFailure {
  readonly at: string;
  /** How many times in a row. */
  readonly times: number;
  readonly wasAdding: boolean;
  readonly message: string;
}

/** What the check of demand remembers from one minute to the next. */
export interface DemandRecord {
  readonly checkedAt: string;
  /** By node: since when its work has fitted elsewhere. */
  readonly idleSince: Readonly<Record<string, string>>;
  /** By a digest of a job and a group: since when a node of that group has been of no use to the job. */
  readonly spurnedSince: Readonly<Record<string, string>>;
  /** Says why waiting jobs get no node. */
  readonly notes: readonly string[];
}
