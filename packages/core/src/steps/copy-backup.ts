import { required, TransientError } from '../errors.ts';
import { referenceName } from '../model/fields/secret-reference.ts';
import { fileName, type BackupRecord } from '../state/backups/catalog.ts';
import { bucketFault, folderOf, urlOf } from '../state/copies/destination.ts';
import { copiedFileName, INDEX_FILE, RECIPIENT_HINT, recipientIn } from '../state/copies/format.ts';
import { keyMark, snapshotsMark } from '../state/copies/marks.ts';
import { keyNotes, keyOfBackup, sealIndex } from '../state/copies/seal-index.ts';
import { KEY } from '../state/keys.ts';
import { openBackup } from './backups/restore.ts';
import { copyFailed, type CopyContext } from './copies/context.ts';
import { copySnapshots, pruneCopies } from './copies/copy-snapshots.ts';
import { replicateKey } from './copies/replicate-key.ts';
import { linkTo } from './nodes/context.ts';

/** The operation has no lock, so the backup may have been removed meanwhile. */
async function recordCopy({ store }: CopyContext, backup: BackupRecord, copied: BackupRecord['copied']): Promise<void> {
  const key = KEY.backup(backup.cluster, backup.id);
  const stored = await store.table.get<BackupRecord>(key);
  if (stored && !(await store.table.commit([{ ...key, data: { ...stored.data, copied }, ifStamp: stored.stamp }])))
    throw new TransientError("The backup's record has changed.");
}

/** Writes a backup to the bucket of `backups.copyTo`, once all else that its restore needs is in that region. */
export async function copyBackup(context: CopyContext): Promise<void> {
  const { spec, owner, operation, settings, progress, s3In } = context;
  const target = required(spec.backups.copyTo, 'backups.copyTo');
  const { bucket: Bucket, region } = target;
  const link = await linkTo(context);
  const recipient = recipientIn(link.derived.referenced(target.recipient));
  if (!recipient)
    throw copyFailed(`No copy can be sealed to what ${referenceName(target.recipient)} holds.`, RECIPIENT_HINT);
  const fault = await bucketFault(context, owner.cluster, target);
  if (fault) throw copyFailed(`The bucket ${fault.message}.`, fault.hint);
  const { backup } = await openBackup(link, required(operation.options?.backup, 'the backup to copy'));

  await progress.once('key', async () => {
    const found = await keyOfBackup(context, backup);
    if (found) await replicateKey(context, found, region, keyMark(link.root));
  });
  const copies = await copySnapshots(context, backup, region, snapshotsMark(link.root, backup.id));
  const folder = `${folderOf(settings, owner.cluster)}/${backup.id}`;
  for (const name of Object.keys(backup.files ?? {})) {
    const CopySource = `${settings.bucket}/backups/${fileName(backup, name)}`;
    const Key = `${folder}/${copiedFileName(name)}`;
    await progress.once(`file ${name}`, async () => void (await s3In(region).CopyObject({ Bucket, Key, CopySource })));
  }
  const key = await keyOfBackup(context, backup);
  const Body = await sealIndex(context, { backup, secrets: link.root, key }, recipient);
  await s3In(region).PutObject({ Bucket, Key: `${folder}/${INDEX_FILE}`, Body });

  const copied = { to: urlOf(settings, owner.cluster, target), notes: keyNotes(settings, backup, key, region) };
  await recordCopy(context, backup, copied);
  for (const line of [`Copied the backup ${backup.id} to ${copied.to}`, ...copied.notes]) await progress.report(line);
  await pruneCopies(context, region, copies);
}
