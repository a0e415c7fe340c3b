import type { Ec2 } from '../../aws/ec2.ts';
import { tolerate } from '../../aws/errors.ts';
import { fileName, filesOf, type BackupRecord } from '../../state/backups/catalog.ts';
import { KEY } from '../../state/keys.ts';
import type { Store } from '../../state/store.ts';
import { listSnapshots } from './snapshots.ts';

/** The record first stops saying that the backup can be restored, and goes last, after all that only it leads to. */
export async function removeBackup(
  deps: { store: Store; ec2: Ec2 },
  backup: BackupRecord,
  removeMore?: () => Promise<void>,
): Promise<void> {
  const { store, ec2 } = deps;
  const key = KEY.backup(backup.cluster, backup.id);
  // The cluster may have been released since its backups were listed, and then the snapshots are its owner's.
  if (await store.released(backup)) return;
  await store.table.write([{ ...key, data: { ...backup, complete: false } }]);
  const snapshots = backup.reason === 'change' ? [] : await listSnapshots(ec2, backup.clusterId, backup.id);
  for (const { snapshotId: SnapshotId } of snapshots) {
    // One that an image of the user's is made from cannot be deleted, and is theirs from now on.
    await tolerate(ec2.DeleteSnapshot({ SnapshotId }), 'not-found', 'busy');
  }
  await Promise.all(filesOf(backup).map((name) => store.removeBackupFile(fileName(backup, name))));
  await removeMore?.();
  await store.table.write([key]);
}
