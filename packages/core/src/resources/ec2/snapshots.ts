import { allPages, type ValueFilter } from '../../aws/calls.ts';
import type { Ec2, Snapshot } from '../../aws/ec2.ts';
import { TAG, tagValue } from '../../tags.ts';

/** The EBS snapshot of one volume in one backup. Only its tags say so, as a large cluster's list outgrows a record. */
export interface VolumeSnapshot {
  readonly backup: string;
  /** NODE/VOLUME, or the name alone of a volume that belongs to no node. */
  readonly label: string;
  readonly node?: string;
  readonly volume: string;
  readonly snapshotId: string;
  readonly volumeId: string;
  readonly size: number;
  readonly startedAt: number;
  readonly stack?: string;
  readonly state: 'pending' | 'completed' | 'error';
}

function volumeSnapshot({ Tags, SnapshotId = '', VolumeId = '', VolumeSize = 0, ...more }: Snapshot): VolumeSnapshot {
  const { State, StartTime } = more;
  const [label = SnapshotId, node] = [tagValue(Tags, 'Name'), tagValue(Tags, TAG.node)];
  return {
    backup: tagValue(Tags, TAG.backup) ?? '',
    label,
    node,
    volume: label.slice(label.indexOf('/') + 1),
    snapshotId: SnapshotId,
    volumeId: VolumeId,
    size: VolumeSize,
    startedAt: Number(StartTime),
    stack: tagValue(Tags, TAG.stack),
    state: State === 'completed' || State === 'pending' ? State : 'error',
  };
}

/** Lists the snapshots of these backups, or of all that a cluster has, oldest first. EC2 takes up to 200 ids. */
export function listSnapshots(
  ec2: Pick<Ec2, 'DescribeSnapshots'>,
  clusterId: string,
  ...backupIds: string[]
): Promise<VolumeSnapshot[]> {
  const Filters = [
    { Name: `tag:${TAG.clusterId}`, Values: [clusterId] },
    backupIds.length > 0 ? { Name: `tag:${TAG.backup}`, Values: backupIds } : { Name: 'tag-key', Values: [TAG.backup] },
  ];
  return findSnapshots(ec2, Filters);
}

export async function findSnapshots(
  ec2: Pick<Ec2, 'DescribeSnapshots'>,
  Filters: ValueFilter[],
): Promise<VolumeSnapshot[]> {
  const found = await allPages(
    (NextToken) => ec2.DescribeSnapshots({ OwnerIds: ['self'], Filters, MaxResults: 1000, NextToken }),
    (page) => page.Snapshots,
  );
  return found
    .map(volumeSnapshot)
    .sort((a, b) => a.backup.localeCompare(b.backup) || a.label.localeCompare(b.label, 'en', { numeric: true }));
}

/** Returns the newest good snapshot that has one of these labels. Within a backup, the first label wins. */
export const copyByLabels = (
  snapshots: readonly VolumeSnapshot[],
  labels: readonly string[],
): VolumeSnapshot | undefined =>
  labels.flatMap((label) => newestCopy(snapshots, label) ?? []).sort((a, b) => b.backup.localeCompare(a.backup))[0];

/** Returns a volume's newest snapshot that has not failed. It may still be pending. */
export const newestCopy = (
  snapshots: readonly VolumeSnapshot[],
  label: string,
  backupId?: string,
): VolumeSnapshot | undefined =>
  snapshots.findLast((one) => one.label === label && one.state !== 'error' && one.backup === (backupId ?? one.backup));
