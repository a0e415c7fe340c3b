import type { Action } from '../../model/actions.ts';
import type { Cluster, Member } from '../../model/cluster.ts';
import type { ClusterSpec, GroupSpec } from '../../model/spec.ts';
import type { IssuedSecrets } from './secrets.ts';
import type { Session } from './session.ts';

/** A folder on every node, for root alone, through which snapshots pass. */
export const SNAPSHOT_FOLDER = '/var/lib/drover/snapshots';

export interface StoredSnapshot {
  /** Puts the snapshot on a node, and returns its path there. Drover removes the file afterwards. */
  deliver(node: Member, path?: string): Promise<string>;
  /** The issued secrets of the backup's time. Drover stores this software's own again once `restore` has returned. */
  readonly issued: IssuedSecrets;
}

/** State that one part of the file holds by itself, such as the etcd of a Kubernetes cluster. */
export interface PartSnapshots {
  /** The part's path in the file. */
  readonly name: string;
  readonly heldBy: Snapshots['heldBy'];
  /** Names data of the part's that its snapshot does not hold. */
  readonly leavesOut?: string;
  readonly take: Snapshots['take'];
  /** Throws if the snapshot of a backup with these issued secrets cannot be restored. No node has been ended yet. */
  verify(session: Session, issued: IssuedSecrets): Promise<void>;
  /** Runs when all the nodes that hold the state are new, after the software's own restore and before its `bootstrap`. */
  restore(session: Session, snapshot: StoredSnapshot): Promise<void>;
}

export interface Snapshots {
  /** Whether the group's nodes hold the state. A restore gives each of them a new instance and a blank `state` volume. */
  heldBy(group: GroupSpec): boolean;
  /** Set if a snapshot can be read only with the cluster's KMS key. */
  readonly needsClusterKey?: true;
  /** Writes the whole state to one file on one node. Drover seals it, uploads it and removes it. */
  take(session: Session): Promise<{ readonly node: Member; readonly path: string }>;
  /** Runs on new, started servers, before any software's `bootstrap`. Safe to repeat from any point. */
  restore(session: Session, snapshot: StoredSnapshot): Promise<void>;
  /** Gives what one of the software's records is to hold after a restore. Default: what it held at the backup's time. */
  rewindRecord?(key: string, then: unknown, now: unknown): unknown;
  /** Fits the restored state to the nodes that exist now. Runs once the records are rewound, before any client is back. */
  reconcile?(session: Session): Promise<void>;
  /** Keeps a node that outlives the servers away from the new ones, until it gets `configure` again. */
  disconnect?(cluster: Cluster, node: Member): Action[];
  parts?(spec: ClusterSpec): PartSnapshots[];
}
