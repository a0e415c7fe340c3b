import type { Cluster } from '../../model/cluster.ts';
import type { ClusterSpec, GroupSpec } from '../../model/spec.ts';

/**
 * A change to what Drover puts on nodes that needs a restart of their agents, and that no field asks for. A new cluster
 * pins every revision. An older one pins it when asked to, and its nodes then restart in rounds, in place.
 */
export interface Revision {
  /** The name is stored. Two pieces of software that give the same name are revised together. */
  readonly name: string;
  /** What a node gains, in words that can follow "it gains". */
  readonly gives: string;
  /** `versions` has the cluster's releases, by software. */
  appliesTo(group: GroupSpec, spec: ClusterSpec, versions: Readonly<Record<string, string>>): boolean;
  /** An edit that makes this true pins the revision without `--update-nodes`. */
  isNeededBy?(spec: ClusterSpec): boolean;
}

/** Settings that a revision changes must ask this, or any mending of an older node would restart its agents unguarded. */
export const hasRevision = ({ pins }: Pick<Cluster, 'pins'>, name: string): boolean =>
  pins.revisions?.includes(name) ?? false;
