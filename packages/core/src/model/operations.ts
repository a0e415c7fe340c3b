import type { Failure } from '../errors.ts';
import type { OperationKind } from '../operation-kinds.ts';
import type { Consent } from './change.ts';
import type { ByNodes, Rung } from './health.ts';
import type { Resize } from './scaling.ts';
import type { TokenWork } from './tokens.ts';

/** Something that outlives its cluster. */
export interface KeptResource {
  readonly kind: string;
  readonly id: string;
  readonly name: string;
  readonly reason: string;
}

/** Maintenance changes neither a cluster's state nor what a plan would say. */
export type Maintenance = 'backup' | 'renew';
export const isMaintenance = (kind: OperationKind): kind is Maintenance => kind === 'backup' || kind === 'renew';

/** These go back to the last file that succeeded. They choose their volumes themselves, and delete none. */
export const goesBack = (kind: OperationKind): boolean => kind === 'restore' || kind === 'recover';

/** The caller of the operations that Drover starts by itself. */
export const SCHEDULER = 'drover';

/** One disk of a node's volume, and the snapshot that takes its place. */
export interface DiskToRestore {
  readonly node: string;
  readonly name: string;
  readonly ordinal: number;
  readonly snapshotId: string;
}

export interface VolumeToRestore {
  /** As the user gave it. */
  readonly name: string;
  readonly disks: readonly DiskToRestore[];
  /** A CSI volume has this in place of disks. */
  readonly snapshotId?: string;
  /** Whether the cluster had no other unfinished change, so that the restore leaves it ready. */
  readonly wasReady: boolean;
}

export interface Repair {
  /** Says for each node that is replaced why it is. */
  readonly nodes: Readonly<Record<string, string>>;
  /** The nodes that are down, and that it leaves alone. */
  readonly absent: readonly string[];
  /** The nodes that get a lower rung of the ladder. */
  readonly mend?: ByNodes<Rung>;
  /** Those of `nodes` that keep the instance that an earlier repair has launched. */
  readonly resumed?: readonly string[];
  /** New instances go to these zones last. */
  readonly lostZones?: readonly string[];
}

export interface Scale {
  readonly resizes: readonly Resize[];
  /** The nodes that are down, and that it leaves alone. */
  readonly absent: readonly string[];
}

export interface ApplyOptions {
  readonly consents?: readonly Consent[];
  /** Moves pinned images and versions to today's defaults. */
  readonly upgrade?: boolean;
  /** Pins every revision, so that nodes which an earlier Drover set up restart with today's setup. */
  readonly updateNodes?: boolean;
  /** The name of a node. */
  readonly replace?: string;
  readonly repair?: Repair;
  readonly scale?: Scale;
  /** For a restore or a copy: the backup's id. */
  readonly backup?: string;
  readonly volume?: VolumeToRestore;
  /** For a restore: the one part of the file to take back, such as a Kubernetes cluster. */
  readonly part?: string;
  /** For a rotation: whether the CA is replaced too. Beside `forHost`, that is the host's CA. */
  readonly ca?: boolean;
  /** The id of the rotation or restore of a joined cluster, which has started this operation. The operators' tokens stay. */
  readonly forHost?: string;
  readonly tokens?: TokenWork;
  /** For a patch: when its window closes, in milliseconds since the epoch. No round begins after that. */
  readonly until?: number;
  /** For a diagnosis: the one node to look at. */
  readonly node?: string;
}

export interface OperationRecord {
  /** Sorts by time. Also the name of its first execution. */
  readonly id: string;
  readonly cluster: string;
  readonly kind: OperationKind;
  readonly state: 'running' | 'succeeded' | 'failed';
  readonly specHash: string;
  readonly deleteVolumes: boolean;
  readonly options?: ApplyOptions;
  readonly cancel?: 'safely' | 'now';
  /** For one that has outgrown an execution: the rounds at which its latest began, and the one before. */
  readonly leg?: { readonly round: number; readonly previous: number; readonly at: string };
  readonly cancelledBy?: string;
  readonly caller: string;
  readonly startedAt: string;
  readonly endedAt?: string;
  readonly failure?: Failure;
  /** Stored as items of their own, as a large cluster's list outgrows one. */
  readonly kept?: readonly KeptResource[];
}

/** Nobody has asked for such an operation just now, so a person's request should wait for it. */
export const isBackground = ({ caller, kind }: OperationRecord): boolean => caller === SCHEDULER || kind === 'scale';

export interface OperationEvent {
  /** Sorts by time. */
  readonly id: string;
  readonly at: string;
  readonly step: string;
  /** Empty in the event that marks the start of its step. */
  readonly message: string;
}
