import type { KeyObject } from 'node:crypto';
import type { KeyMetadata, Kms } from '../../aws/kms.ts';
import { seal } from '../../crypto/envelope.ts';
import type { Settings } from '../../settings.ts';
import { needsClusterKey } from '../../software/backed-up.ts';
import type { BackupRecord } from '../backups/catalog.ts';
import { ownerOf } from '../cluster-data.ts';
import { findClusterKey } from '../secrets/cluster-key.ts';
import type { RootSecrets } from '../secrets/secret-store.ts';
import type { Store } from '../store.ts';
import { COPY_FORMAT } from './format.ts';

interface Deps {
  readonly store: Store;
  readonly settings: Settings;
  readonly kms: Kms;
}

export interface BackupKey {
  readonly metadata: KeyMetadata;
  readonly borrowed: boolean;
}

/** Finds the KMS key without which a backup's Vault cannot be read, if it has one. */
export async function keyOfBackup({ kms, settings }: Deps, backup: BackupRecord): Promise<BackupKey | undefined> {
  if (!needsClusterKey(backup.software)) return undefined;
  const found = await findClusterKey(kms, ownerOf(settings, { name: backup.cluster, id: backup.clusterId }));
  const metadata = found && (await kms.DescribeKey({ KeyId: found.keyId })).KeyMetadata;
  return metadata && { metadata, borrowed: found.borrowed };
}

export const replicaRegions = ({ metadata }: BackupKey): string[] =>
  metadata.MultiRegionConfiguration?.ReplicaKeys?.flatMap(({ Region }) => Region ?? []) ?? [];

/** Says where a copy can restore Vault. `region` is that of a copy in a bucket. */
export function keyNotes(settings: Settings, backup: BackupRecord, key?: BackupKey, region?: string): string[] {
  if (!needsClusterKey(backup.software)) return [];
  if (!key) return ['This copy cannot restore Vault: its unseal key is gone.'];
  const regions = replicaRegions(key);
  if (regions.length > 0 && (region === undefined || regions.includes(region)))
    return [`This copy restores Vault only in the account ${settings.account}, in ${regions.join(' or ')}.`];
  const why = !key.metadata.MultiRegion
    ? 'is not a multi-Region key'
    : key.borrowed
      ? "is another cluster's, and has no replica there"
      : 'has no replica until backups.copyTo names another region';
  return [`This copy cannot restore Vault if ${settings.region} is lost: its unseal key ${key.metadata.KeyId} ${why}.`];
}

/** Whoever holds the recipient's private key gets all of the cluster's secrets from this. */
export async function sealIndex(
  { store, settings: { account, region, stack } }: Deps,
  parts: { backup: BackupRecord; secrets: RootSecrets; key?: BackupKey },
  recipient: KeyObject,
): Promise<Buffer> {
  const { id, cluster, clusterId, takenAt, versions, software, files, specHash } = parts.backup;
  const index = {
    format: COPY_FORMAT,
    source: { account, region, stack },
    backup: { id, cluster, clusterId, takenAt, versions, software, files },
    file: await store.spec(specHash),
    secrets: parts.secrets,
    keyId: parts.key?.metadata.KeyId,
  };
  return seal(Buffer.from(JSON.stringify(index)), recipient);
}
