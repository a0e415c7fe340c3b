import type { Ec2 } from '../../aws/ec2.ts';
import { listBackups, type BackupRecord, type Imported } from '../../state/backups/catalog.ts';
import type { Store } from '../../state/store.ts';
import { TAG, type Owner } from '../../tags.ts';
import { findSnapshots, listSnapshots, type VolumeSnapshot } from './snapshots.ts';

interface Deps {
  readonly store: Store;
  readonly ec2: Pick<Ec2, 'DescribeSnapshots'>;
}

/** Without copies that have its mark, an import may use only the snapshots that a file of that name could. */
async function snapshotsOf({ ec2 }: Deps, cluster: string, imported: Imported): Promise<VolumeSnapshot[]> {
  const having = (tags: Record<string, string>): Promise<VolumeSnapshot[]> =>
    findSnapshots(
      ec2,
      Object.entries({ ...tags, [TAG.allow]: cluster }).map(([key, value]) => ({
        Name: `tag:${key}`,
        Values: [value],
      })),
    );
  const copies = await having({ [TAG.copy]: imported.mark });
  if (copies.length > 0) return copies;
  const originals = await having({ [TAG.clusterId]: imported.clusterId, [TAG.backup]: imported.backup });
  return originals.filter(({ stack = imported.stack }) => stack === imported.stack);
}

/** Lists the snapshots of a cluster's backups, after those of the copy that it came from. A plan gives `unsaved`. */
export async function restorableSnapshots(
  deps: Deps,
  { cluster, clusterId }: Pick<Owner, 'cluster' | 'clusterId'>,
  unsaved?: BackupRecord,
): Promise<VolumeSnapshot[]> {
  const [own, backups] = await Promise.all([listSnapshots(deps.ec2, clusterId), listBackups(deps.store, cluster)]);
  const origin = [unsaved, ...backups].find((one) => one?.imported && one.clusterId === clusterId);
  if (!origin?.imported) return own;
  const borrowed = await snapshotsOf(deps, cluster, origin.imported);
  return [...borrowed.map((one) => ({ ...one, backup: origin.id })), ...own];
}
