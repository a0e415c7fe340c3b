import type { Action } from '../../model/actions.ts';
import type { Cluster, Member } from '../../model/cluster.ts';
import type { ClusterSpec, GroupSpec } from '../../model/spec.ts';
import type { Revision } from './revisions.ts';
import type { ClusterSecrets } from './secrets.ts';
import type { Session } from './session.ts';

/** What the software puts on each of its nodes. */
export interface NodeSetup {
  /** Gives the settings for node.env, which must hold no token. */
  environment(cluster: Cluster, node: Member): Record<string, string>;
  /** Adds users, binaries and units. These actions are sent unencrypted, before the node has a key. */
  install(cluster: Cluster, node: Member): Action[];
  /** Keeps the node's system from harming the software. These restart nothing, so nodes that run get new ones too. */
  safeguards?(cluster: Cluster, node: Member): Action[];
  /** Lists the changes to `install` and `configure` that the nodes of older clusters get by a restart. */
  readonly revisions?: readonly Revision[];
  /** Asks the servers for what lets these nodes join, just before they start. The actions run ahead of `configure`. */
  admit?(session: Session, nodes: readonly Member[]): Promise<(node: Member) => Action[]>;
  /** Does the same for unwell nodes that the servers have forgotten, which a restart alone does not bring back. */
  readmit?(session: Session, nodes: readonly Member[]): Promise<void>;
  /** Writes the node's settings and starts its units. Servers get this before `bootstrap`, other nodes after it. */
  configure(cluster: Cluster, node: Member, secrets: ClusterSecrets, certificate: string): Action[];
  /** Tells a running node that the servers have changed, and restarts only what must be restarted. */
  refresh(cluster: Cluster, node: Member, secrets: ClusterSecrets): Action[];
  /** Ends the workloads that still hold a volume after it has been unmounted at this path. */
  releaseMount?(node: Member, path: string): Action[];
  /** Lists the systemd units that must be active on the node, and whose logs `drover diagnose` shows. */
  units(cluster: Cluster, node: Member): string[];
}

/** Nodes on which other software is to use this one. A group's agents restart when it becomes, or stops being, one. */
export interface Dependents {
  includes(group: GroupSpec, spec: ClusterSpec): boolean;
  /** Runs ahead of the node's own software's `configure`. */
  configure(cluster: Cluster, node: Member, secrets: ClusterSecrets): Action[];
  /** Tells a running node that the servers have changed. */
  refresh(cluster: Cluster, node: Member): Action[];
}
