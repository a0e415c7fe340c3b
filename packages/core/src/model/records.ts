import type { Maintenance } from './operations.ts';
import type { ScalingFailure } from './scaling.ts';

/** Stored with every item. Raise it only together with a migration. */
export const FORMAT_VERSION = 1;

export type ClusterState = 'creating' | 'updating' | 'ready' | 'degraded' | 'failed' | 'deleting' | 'releasing';

export interface ClusterRecord {
  readonly name: string;
  readonly id: string;
  readonly state: ClusterState;
  /** Counts operations, so that a plan can tell that it no longer holds. */
  readonly revision: number;
  readonly createdAt: string;
  /** The spec that the latest apply was given. */
  readonly specHash: string;
  /** The spec of the latest apply that succeeded. */
  readonly appliedSpecHash?: string;
  /** The spec of a later apply that brought all nodes up to date, and then failed at the workloads. */
  readonly rolledOutSpecHash?: string;
  /** The specs of the applies that have failed since those two, and that some nodes may be ready with. */
  readonly failedSpecHashes?: readonly string[];
  /** True from when a file with `deletionProtection` is applied, until an apply without it has succeeded. */
  readonly protected?: boolean;
  /** The names of its groups, with which other clusters' node names must not collide. */
  readonly groups: readonly string[];
  /** The clusters of this stack that it has joined. */
  readonly joins?: readonly string[];
  /** The operation that holds the cluster's lock. */
  readonly lock?: string;
  /** When an execution was last cut off, in milliseconds since the epoch. Its step may have run on. */
  readonly cutOffAt?: number;
  /** The id of the latest operation that could change its nodes. */
  readonly lastOperation: string;
  /** What the latest check found wrong. */
  readonly health?: Health;
  /** Switches automatic repair off. */
  readonly paused?: boolean;
  /** Whether its latest file has a group with `autoscale`, so that its demand is checked each minute. */
  readonly autoscales?: boolean;
  /** By group. */
  readonly scalingFailures?: Readonly<Record<string, ScalingFailure>>;
  /** Recent automatic repairs. */
  readonly repairs?: readonly { readonly node: string; readonly at: string }[];
  /** The id of the backup that the next servers get. */
  readonly restoring?: string;
  /** Beside `restoring`: the one part of the file that goes back, if not the whole cluster does. */
  readonly restoringPart?: string;
  /** How many times release 0.1.0 has rotated it. The cluster's parameter now holds the count. */
  readonly rotation?: number;
  /** Set until every agent uses the keys of that rotation. */
  readonly unsettled?: boolean;
  /** Set until the guests that hold Drover's token have restarted with that of the latest rotation. */
  readonly guestsDue?: boolean;
  /** Set until no node of the cluster or of its guests trusts the CA that `drover rotate --ca` replaces. */
  readonly replacingCa?: boolean;
  readonly backedUpAt?: string;
  /** When the `maintenance` window last started a patch. */
  readonly windowUsedAt?: string;
  /** When the software last renewed the secrets that it issues. */
  readonly renewedAt?: string;
  /** The highest `Rotation.revision` of the Drover that created or last renewed it. */
  readonly renewalRevision?: number;
  readonly failedChores?: Readonly<Partial<Record<Maintenance, FailedMaintenance>>>;
}

export interface FailedMaintenance {
  readonly at: string;
  readonly message: string;
  readonly cancelled?: boolean;
}

export interface Health {
  readonly problems: readonly { readonly node?: string; readonly reason: string }[];
  /** Why Drover leaves them as they are, and what to do. */
  readonly advice: readonly string[];
}

/** A node moves through these in order. */
export const NODE_PHASES = ['planned', 'launched', 'running', 'enrolled', 'started', 'ready'] as const;
export type NodePhase = (typeof NODE_PHASES)[number];

export interface IssuedCertificate {
  readonly csr: string;
  readonly pem?: string;
  readonly names?: readonly string[];
  readonly notAfter?: string;
}

export interface NodeRecord {
  readonly name: string;
  readonly group: string;
  readonly index: number;
  readonly phase: NodePhase;
  /** It was added only for the time of a roll. */
  readonly surge?: boolean;
  /** It was added by scaling, and counts towards its group's size only once it has been ready. */
  readonly tentative?: boolean;
  /** Counts the launches tried under this name, so that each gets a client token of its own. */
  readonly generation: number;
  /** The spec that the instance was launched from. */
  readonly launchedWith?: string;
  readonly launchedAt?: string;
  readonly imageId?: string;
  /** The spec that this instance was last ready with. */
  readonly readyWith?: string;
  /** Until it is ready again: the specs whose files, packages and services it may have, in whole or in part. */
  readonly setUpWith?: readonly string[];
  /** Set from when a patch finds updates for it until it has them. `bootId` is the boot that they must outlast. */
  readonly patch?: { readonly operation: string; readonly isLeftOver?: boolean; readonly bootId?: string };
  /** Its former instance type, from before it is stopped until it runs again. */
  readonly resizedFrom?: string;
  /** Set if it runs with its former type, as EC2 would start it with no other. */
  readonly notResized?: { readonly operation: string; readonly log: string };
  /** By software: the releases that are installed. */
  readonly versions?: Readonly<Record<string, string>>;
  /** The cluster's revisions when it last enrolled. */
  readonly revisions?: readonly string[];
  /** A digest of the servers that it was last told of. */
  readonly servers?: string;
  /** A digest of the safeguards that it has. */
  readonly safeguards?: string;
  /** A digest of the files that it has for scraping metrics. */
  readonly scraperFiles?: string;
  /** The user's tags that Drover set, and so removes once the file drops them. */
  readonly tagKeys?: readonly string[];
  /** Why the instance is gone or can never become ready. The next apply replaces it. */
  readonly broken?: string;
  /** Why a working instance is to be replaced. */
  readonly condemned?: string;
  /** Its state is from an earlier node, or has outlived a quorum. */
  readonly adopted?: boolean;
  /** What was changed by hand, and is mended in place. */
  readonly drifted?: string;
  /** Why its agents must restart although the file has not changed. */
  readonly stale?: string;
  /** The size in GiB that EBS has given its root volume, until the node has grown its file system to that. */
  readonly rootGrownTo?: number;
  /** The cluster's rotation when it last enrolled. */
  readonly rotation?: number;
  /** Set from when a round chooses the node until it has been taken out of service. */
  readonly leaving?: 'update' | 'restart' | 'replace' | 'remove';
  /** The operation that last enrolled it. Until a node is ready, each operation does so again. */
  readonly enrolledBy?: string;
  readonly instanceId?: string;
  readonly instanceType?: string;
  readonly subnetId?: string;
  readonly zone?: string;
  readonly privateIp?: string;
  readonly privateDnsName?: string;
  readonly publicIp?: string;
  /** The public key to which the node's secrets are sealed, as base64 DER. */
  readonly envelopeKey?: string;
  /** By software. */
  readonly certificates?: Readonly<Record<string, IssuedCertificate>>;
}

/** An instance and its disks, which are claimed but still lack their node's tags. */
export interface Unnamed {
  readonly node: string;
  readonly instanceId: string;
  readonly disks: readonly string[];
  readonly tags: Readonly<Record<string, string>>;
}

/** A batch of instances to name. It is stored apart from the nodes' records, which other steps write meanwhile. */
export interface Naming {
  readonly id: string;
  readonly left: readonly Unnamed[];
}

/** What a node's next instance inherits. */
export const withoutInstance = ({
  name,
  group,
  index,
  generation,
  zone,
  tentative,
  readyWith,
}: NodeRecord): NodeRecord => ({
  name,
  group,
  index,
  generation,
  zone,
  phase: 'planned',
  ...(tentative && !readyWith && { tentative }),
});

export const REPLACEMENT_REQUESTED = 'its replacement was asked for';

export interface VolumeRecord {
  readonly node: string;
  /** The key under `volumes` in the file. */
  readonly name: string;
  /** From 1, for a volume with a `count`. */
  readonly ordinal: number;
  readonly device: string;
  /** `blank` is the only origin that may be formatted, and `brought` is never deleted. */
  readonly origin: 'blank' | 'snapshot' | 'brought';
  /** The backup's snapshot that it is made from, in place of what the file says. */
  readonly snapshot?: string;
  readonly retain: boolean;
  readonly size?: number;
  readonly volumeId?: string;
  readonly zone?: string;
  /** Counts CreateVolume attempts that failed for good, whose client tokens are spent. */
  readonly generation: number;
  /** Set once the node has confirmed a file system. From then on the volume is never formatted. */
  readonly formatted?: boolean;
  /** Where the node has it mounted. */
  readonly mount?: string;
  /** Where it was mounted before it was unmounted. */
  readonly lastMount?: string;
  /** The snapshot that the file named when it was made. */
  readonly madeFrom?: string;
  /** When a node first had it. */
  readonly inUseSince?: string;
  /** What it was before its last rename, so that the earlier file gets it back. */
  readonly former?: { readonly node: string; readonly name: string };
  /** Its stable path on the node. */
  readonly path?: string;
}

/** A restore keeps the volume that it replaces under this name, so that no node gets it back as its own. */
export const nameBeforeRestore = (name: string): string => `${name}-before-restore`;

export const STATE_BEFORE_RESTORE = nameBeforeRestore('state');

/** Such a volume is useless without its cluster's secrets. */
export const isStateVolume = ({ name }: VolumeRecord): boolean => name === 'state' || name === STATE_BEFORE_RESTORE;

export interface KeptVolume extends VolumeRecord {
  readonly cluster: string;
  readonly clusterId: string;
  readonly keptAt: string;
}
