import { KEY, PARTITION } from '../keys.ts';
import type { Store } from '../store.ts';

/** Something that a backup should hold, and does not. */
export interface BackupFailure {
  readonly kind: 'software' | 'volume';
  readonly name: string;
  readonly reason: string;
}

export interface BackupFile {
  readonly sha256: string;
  readonly bytes: number;
}

export interface Imported {
  readonly at: string;
  /** The stack that has imported it. */
  readonly stack: string;
  /** The copies of its snapshots have this as their tag `drover:copy`. */
  readonly mark: string;
  /** The ids of the cluster and the backup, as the copy states them. */
  readonly clusterId: string;
  readonly backup: string;
}

/** Written before any part of the backup is, so that what a failed one leaves behind is found and removed. */
export interface BackupRecord {
  /** Sorts by time. */
  readonly id: string;
  readonly cluster: string;
  readonly clusterId: string;
  readonly reason: 'request' | 'schedule' | 'creation' | 'change';
  readonly takenAt: string;
  readonly expiresAt: string;
  /** It has ended, and what it holds can be restored. Only without `failed` does it hold everything. */
  readonly complete: boolean;
  readonly specHash: string;
  readonly versions: Readonly<Record<string, string>>;
  /** The software of which it has a snapshot. */
  readonly software: readonly string[];
  /** By name: the manifest, and each snapshot under its software's. */
  readonly files?: Readonly<Record<string, BackupFile>>;
  /** How many EBS snapshots have its tag. */
  readonly volumes: number;
  /** Set once none of those is pending any more, and those that EBS has failed are in `failed`. */
  readonly settled?: boolean;
  readonly failed?: readonly BackupFailure[];
  /** What the cluster has, and its file does not have backed up. */
  readonly leftOut?: readonly string[];
  /** The schedule took it early, because the one before had failed. */
  readonly retry?: boolean;
  /** The id of the latest operation that was to copy it to the bucket of `backups.copyTo`. */
  readonly copiedBy?: string;
  /** Where its finished copy is, and what that cannot restore. */
  readonly copied?: { readonly to: string; readonly notes: readonly string[] };
  /** Set if it has come from a copy. Its EBS snapshots then stay those of the cluster that took it. */
  readonly imported?: Imported;
}

export const isSettled = ({ volumes, settled = false }: BackupRecord): boolean => volumes === 0 || settled;

/** Whether this stack has taken it, with all that the file asks for. */
export const isWhole = ({ complete, reason, failed = [], imported }: BackupRecord): boolean =>
  complete && reason !== 'change' && failed.length === 0 && !imported;

export const MANIFEST = 'manifest';

/** Within the bucket's folder for backups. */
export const fileName = ({ clusterId, id }: BackupRecord, name: string): string => `${clusterId}/${id}/${name}`;

/** Names the files that a backup may have in the bucket, also those that it has not finished. */
export const filesOf = ({ software, failed = [] }: BackupRecord): string[] => [
  MANIFEST,
  ...software,
  ...failed.filter(({ kind }) => kind === 'software').map(({ name }) => name),
];

/** Oldest first, for each name. They include those of earlier clusters of that name. */
export async function listBackups(store: Store, cluster?: string): Promise<BackupRecord[]> {
  const items = await store.table.list<BackupRecord>(PARTITION.backups, { prefix: cluster && `${cluster}#` });
  return items.map(({ data }) => data);
}

export const findBackup = async (store: Store, cluster: string, id: string): Promise<BackupRecord | undefined> =>
  (await store.table.get<BackupRecord>(KEY.backup(cluster, id)))?.data;

export const saveBackup = (store: Store, data: BackupRecord): Promise<void> =>
  store.table.write([{ ...KEY.backup(data.cluster, data.id), data }]);
