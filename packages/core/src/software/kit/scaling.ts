import type { Action, ActionResult } from '../../model/actions.ts';
import type { Cluster, Member } from '../../model/cluster.ts';
import type { ClusterSpec, GroupSpec } from '../../model/spec.ts';
import type { ClusterSecrets } from './secrets.ts';

/** What may change. Nodes are given by name. */
export interface Leeway {
  /** By autoscaled group: how many nodes it may get now. */
  readonly room: ReadonlyMap<string, number>;
  /** The keys of `Demand.spurning` that have lasted, so that their groups are known to be of no use to their jobs. */
  readonly spurned: ReadonlySet<string>;
  /** The nodes that may be removed, in the order in which they should be. */
  readonly removable: readonly string[];
  /** The nodes that the last check found idle. */
  readonly wasIdle: ReadonlySet<string>;
  mayGo(leaving: readonly string[]): boolean;
}

export interface Growth {
  readonly group: string;
  /** One entry for each node, which may name the zone that it must be in. */
  readonly zones: readonly (string | undefined)[];
  readonly reason: string;
}

export interface Demand {
  readonly growth: readonly Growth[];
  /** These nodes could all go together, as their work would fit on the others. */
  readonly idle: readonly string[];
  /** A key for each job and group where a node of that group has proved to be of no use to the job. */
  readonly spurning: readonly string[];
  /** Says why waiting jobs get no node. */
  readonly notes: readonly string[];
}

/** Runs actions on one of `Scaling.servers`, in one round trip. */
export type Ask = (label: string, actions: readonly Action[]) => Promise<readonly ActionResult[]>;

/** How the software tells what size its autoscaled groups should have. */
export interface Scaling {
  scales(group: GroupSpec): boolean;
  /** Whether the token that it takes to ask is the user's own secret, which only an operation may read. */
  isForeign(spec: ClusterSpec): boolean;
  /** Lists the nodes that can be asked. They may be those of a joined cluster. */
  servers(cluster: Cluster): Member[];
  /** It changes nothing. */
  demand(cluster: Cluster & { readonly secrets: ClusterSecrets }, leeway: Leeway, ask: Ask): Promise<Demand>;
}
