import { isAwsError, tolerate } from '../../aws/errors.ts';
import { millisecondsIn } from '../../model/fields/upkeep.ts';
import { NotYet } from '../../model/progress.ts';
import { findSnapshots, listSnapshots, type VolumeSnapshot } from '../../resources/ec2/snapshots.ts';
import type { BackupRecord } from '../../state/backups/catalog.ts';
import { ownerFilters, ownerTags, TAG, toTagList } from '../../tags.ts';
import { counted } from '../../text.ts';
import { copyFailed, type CopyContext } from './context.ts';

/** EBS can take hours over the first copy of a large volume. An execution ends after twelve. */
const DEADLINE_SECONDS = 10 * 3600;
/** EBS copies no more snapshots into one region at a time. */
const AT_ONCE = 20;

/** A copy has no backup's tag, so that it is not taken for the backup's own snapshot, nor removed with it. */
async function start(context: CopyContext, region: string, mark: string, source: VolumeSnapshot): Promise<void> {
  const { ec2In, owner, settings, spec, progress } = context;
  const { snapshotId, label, node, backup } = source;
  const tags = { ...spec.tags, ...ownerTags(owner), Name: label, ...(node && { [TAG.node]: node }) };
  const Tags = toTagList({ ...tags, [TAG.allow]: owner.cluster, [TAG.copy]: mark });
  await progress.once(`copy ${snapshotId}`, async () => {
    await ec2In(region).CopySnapshot({
      SourceRegion: settings.region,
      SourceSnapshotId: snapshotId,
      Encrypted: true,
      Description: `Copy of Drover backup ${backup}`,
      TagSpecifications: [{ ResourceType: 'snapshot', Tags }],
    });
  });
}

/** Returns the copies once each of the backup's EBS snapshots has a complete one in `region`. */
export async function copySnapshots(
  context: CopyContext,
  backup: BackupRecord,
  region: string,
  mark: string,
): Promise<VolumeSnapshot[]> {
  const { ec2In, settings, progress } = context;
  if (backup.volumes === 0) return [];
  const sources = await listSnapshots(ec2In(settings.region), backup.clusterId, backup.id);
  if (sources.filter(({ state }) => state === 'completed').length < backup.volumes)
    throw copyFailed(`Some EBS snapshots of the backup ${backup.id} are gone.`, 'Take another with `drover backup`.');

  return progress.poll('snapshot copies', DEADLINE_SECONDS, async () => {
    // CopySnapshot is safe to repeat only because a copy whose reply was lost is found by its tags.
    const copies = await findSnapshots(ec2In(region), [{ Name: `tag:${TAG.copy}`, Values: [mark] }]);
    const failed = copies.filter(({ state }) => state === 'error');
    for (const { snapshotId: SnapshotId } of failed)
      await tolerate(ec2In(region).DeleteSnapshot({ SnapshotId }), 'not-found');
    if (failed[0]) {
      const hint = `Check that the volume's KMS key and the default EBS key of ${region} are enabled and tagged ${TAG.allow}.`;
      throw copyFailed(`EBS failed to copy the snapshot of ${failed[0].label} to ${region}.`, hint);
    }
    const begun = new Set(copies.map(({ label }) => label));
    const pending = copies.filter(({ state }) => state === 'pending').length;
    const left = sources.filter(({ label }) => !begun.has(label));
    if (left.length + pending === 0) return copies;
    try {
      for (const source of left.slice(0, Math.max(0, AT_ONCE - pending))) await start(context, region, mark, source);
    } catch (error) {
      // Other clusters' copies count towards the same limit.
      if (!isAwsError(error, 'quota')) throw error;
    }
    const message = `EBS has yet to copy ${counted(left.length + pending, 'snapshot')} to ${region}.`;
    return new NotYet({ code: 'COPY_FAILED', message, hint: 'Drover tries again, and keeps what is copied.' });
  });
}

/** Removes the copies that are older than `keepDays`, of the volumes that have a fresh one. */
export async function pruneCopies(context: CopyContext, region: string, fresh: VolumeSnapshot[]): Promise<void> {
  const { ec2In, owner, spec, clock } = context;
  if (fresh.length === 0) return;
  const all = await findSnapshots(ec2In(region), [...ownerFilters(owner), { Name: 'tag-key', Values: [TAG.copy] }]);
  const before = clock.now() - millisecondsIn(`${spec.backups.keepDays}d`);
  const newest = new Map(fresh.map(({ label, snapshotId }) => [label, snapshotId]));
  for (const { label, snapshotId: SnapshotId, startedAt } of all) {
    if (startedAt >= before || (newest.get(label) ?? SnapshotId) === SnapshotId) continue;
    await tolerate(ec2In(region).DeleteSnapshot({ SnapshotId }), 'not-found', 'busy');
  }
}
