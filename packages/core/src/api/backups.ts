import type { Ec2 } from '../aws/ec2.ts';
import { listSnapshots, type VolumeSnapshot } from '../resources/ec2/snapshots.ts';
import { isSettled, listBackups, type BackupRecord } from '../state/backups/catalog.ts';
import type { Store } from '../state/store.ts';
import type { ApiRequest, BackupList, BackupView } from './contract.ts';
import { noSuchCluster, Refusal } from './problems.ts';
import { nameIn } from './request.ts';

interface Deps {
  readonly store: Store;
  readonly ec2: Pick<Ec2, 'DescribeSnapshots'>;
}

/** A reply has 30 seconds and 6 MB, and a filter of EC2's takes 200 values. */
const LISTED = { snapshots: 3000, backups: 200 };

/** Picks the newest backups whose snapshots fit into one reply, and always the first. */
function detailed(backups: readonly BackupRecord[]): BackupRecord[] {
  let count = 0;
  return backups
    .filter(({ volumes }) => volumes > 0)
    .filter(({ volumes }, index) => (count += volumes) <= LISTED.snapshots || index === 0)
    .slice(0, LISTED.backups);
}

/** EC2 knows of a snapshot's end before the scheduled check has recorded it. */
function stateOf(backup: BackupRecord, snapshots: readonly VolumeSnapshot[] | undefined): BackupView['state'] {
  if (backup.failed?.length || snapshots?.some(({ state }) => state === 'error')) return 'partial';
  if (!snapshots) return isSettled(backup) ? 'whole' : 'pending';
  if (snapshots.length < backup.volumes) return isSettled(backup) ? 'partial' : 'pending';
  return snapshots.some(({ state }) => state === 'pending') ? 'pending' : 'whole';
}

function backupView(backup: BackupRecord, snapshots: readonly VolumeSnapshot[] | undefined): BackupView {
  const { id, takenAt, expiresAt, reason, software, volumes, files = {}, failed = [], leftOut, copied } = backup;
  return {
    ...{ id, takenAt, expiresAt, reason, software, volumes, leftOut, copied },
    state: stateOf(backup, snapshots),
    bytes: Object.values(files).reduce((sum, file) => sum + file.bytes, 0),
    softwareBytes: Object.fromEntries(software.flatMap((name) => (files[name] ? [[name, files[name].bytes]] : []))),
    failed: failed.map(({ name, reason }) => ({ name, reason })),
    snapshots: snapshots?.map(({ label, node, volume, snapshotId, state }) => ({
      name: label,
      node,
      volume,
      snapshotId,
      state,
    })),
  };
}

export async function showBackups({ store, ec2 }: Deps, request: ApiRequest): Promise<BackupList> {
  const [name, only] = [nameIn(request), request.query.backup];
  const all = (await listBackups(store, name)).filter(({ complete }) => complete).reverse();
  if (all.length === 0 && !(await store.cluster(name))) throw noSuchCluster(name);
  const shown = all.filter(({ id }) => id === (only ?? id));
  if (only !== undefined && shown.length === 0)
    throw new Refusal(
      404,
      'BACKUP_NOT_FOUND',
      `${name} has no such backup.`,
      `\`drover backups ${name}\` lists its backups.`,
    );
  const asked = detailed(shown);
  const listings = [...Map.groupBy(asked, ({ clusterId }) => clusterId)].map(([clusterId, backups]) =>
    listSnapshots(ec2, clusterId, ...backups.map(({ id }) => id)),
  );
  const snapshots = Map.groupBy((await Promise.all(listings)).flat(), ({ backup }) => backup);
  const isKnown = (backup: BackupRecord): boolean => backup.volumes === 0 || asked.includes(backup);
  return { backups: shown.map((one) => backupView(one, isKnown(one) ? (snapshots.get(one.id) ?? []) : undefined)) };
}
