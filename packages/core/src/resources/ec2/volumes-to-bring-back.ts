import { findVolumesById } from '../../aws/ec2-listings.ts';
import type { Ec2 } from '../../aws/ec2.ts';
import type { KeptVolume, VolumeRecord } from '../../model/records.ts';
import type { ClusterSpec } from '../../model/spec.ts';
import { isRenamed, labelsOf } from '../../plan/renames.ts';
import { groupIn, isSameDisk, volumeLabel, wantedNodes, wantedVolumes, type WantedNode } from '../../plan/wanted.ts';
import { holdsState } from '../../software/backed-up.ts';
import { listBackups, type BackupRecord } from '../../state/backups/catalog.ts';
import type { Inventory } from '../../state/inventory.ts';
import type { Store } from '../../state/store.ts';
import { restorableSnapshots } from './restorable-snapshots.ts';
import { copyByLabels } from './snapshots.ts';

interface Restore {
  readonly spec: ClusterSpec;
  readonly backup: BackupRecord;
  readonly inventory: Inventory;
  /** The recorded volumes that EC2 no longer has. */
  readonly lost: readonly VolumeRecord[];
}

interface Deps {
  readonly store: Store;
  readonly ec2: Pick<Ec2, 'DescribeVolumes' | 'DescribeSnapshots'>;
}

/** Servers start on blank state volumes, and a volume that the file brings by its id needs no search. */
function missingVolumes({ spec, inventory, lost }: Restore): { node: WantedNode; wanted: VolumeRecord }[] {
  const lostIds = new Set(lost.map(({ volumeId }) => volumeId));
  return wantedNodes(spec).flatMap((node) =>
    wantedVolumes(spec, node).flatMap((wanted) => {
      if (wanted.origin === 'brought' || (wanted.name === 'state' && holdsState(groupIn(spec, node.group), spec)))
        return [];
      const record = inventory.volumesOf(node.name).find((one) => isSameDisk(one, wanted));
      const isLaunching = inventory.has(node.name) && inventory.node(node.name).instanceId !== undefined;
      const isThere = record?.volumeId ? !lostIds.has(record.volumeId) : record && isLaunching;
      return isThere ? [] : [{ node, wanted: { ...wanted, device: record?.device ?? '', former: record?.former } }];
    }),
  );
}

/** Oldest first. */
async function keptOf({ store, ec2 }: Deps, clusterId: string): Promise<KeptVolume[]> {
  const kept = (await store.keptVolumes()).filter((one) => one.clusterId === clusterId && one.origin !== 'brought');
  const found = await findVolumesById(
    ec2,
    kept.flatMap(({ volumeId }) => volumeId ?? []),
  );
  const free = new Set(found.flatMap(({ State, VolumeId }) => (State === 'available' ? [VolumeId] : [])));
  return kept.filter(({ volumeId }) => free.has(volumeId)).sort((a, b) => a.keptAt.localeCompare(b.keptAt));
}

/**
 * A record for each of the file's volumes that the cluster lacks. It has the `volumeId` of a kept volume, or else the
 * newest `snapshot` up to the backup's, or else neither.
 */
export async function volumesToBringBack(deps: Deps, restore: Restore): Promise<VolumeRecord[]> {
  const { spec } = restore;
  const { clusterId, cluster, id } = restore.backup;
  const missing = missingVolumes(restore);
  if (missing.length === 0) return [];
  const [kept, backups, snapshots] = await Promise.all([
    keptOf(deps, clusterId),
    listBackups(deps.store, cluster),
    restorableSnapshots(deps, restore.backup, restore.backup),
  ]);
  const usable = snapshots.filter(({ backup }) => backup <= id);
  return missing.map(({ node, wanted }): VolumeRecord => {
    const snapshot = copyByLabels(usable, labelsOf(spec, node, wanted));
    const takenAt = backups.find((one) => one.id === snapshot?.backup)?.takenAt ?? '';
    // A volume that was set aside before the snapshot was taken is not the one that the node last used.
    const recent = kept.filter(({ keptAt }) => keptAt >= takenAt);
    const own =
      recent.findLast((one) => one.node === wanted.node && isSameDisk(one, wanted)) ??
      recent.findLast((one) => isRenamed(spec, one, node, wanted));
    if (own) {
      const { origin, volumeId, zone, size, formatted } = own;
      const former = volumeLabel(own) === volumeLabel(wanted) ? own.former : { node: own.node, name: own.name };
      return { ...wanted, origin, volumeId, zone, size, formatted, former };
    }
    return snapshot ? { ...wanted, origin: 'snapshot', snapshot: snapshot.snapshotId, size: snapshot.size } : wanted;
  });
}
