import { findVolumes } from '../../aws/ec2-listings.ts';
import type { Ec2, Volume } from '../../aws/ec2.ts';
import type { ClusterSpec } from '../../model/spec.ts';
import type { DeclaredVolume, WorkloadVolumes } from '../../software/kit/workloads.ts';
import { softwareIn } from '../../software/registry.ts';
import type { BackupRecord } from '../../state/backups/catalog.ts';
import { softwareRecords } from '../../state/software-records.ts';
import type { Store } from '../../state/store.ts';
import { ownerFilters, tagValue, type Owner } from '../../tags.ts';
import { restorableSnapshots } from './restorable-snapshots.ts';
import { newestCopy, type VolumeSnapshot } from './snapshots.ts';

/** A volume that the file declares for workloads, such as through CSI. */
export interface WorkloadVolume extends DeclaredVolume {
  readonly software: string;
  readonly provider: WorkloadVolumes;
  /** It is absent until the software has made the volume, and in a cluster that has been deleted. */
  readonly volumeId?: string;
}

interface Deps {
  readonly store: Store;
  readonly ec2: Pick<Ec2, 'DescribeVolumes' | 'DescribeSnapshots'>;
}

export async function workloadVolumes(store: Store, clusterId: string, spec: ClusterSpec): Promise<WorkloadVolume[]> {
  const all: WorkloadVolume[] = [];
  for (const { name: software, workloads } of softwareIn(spec)) {
    const [provider, declared = []] = [workloads?.volumes, workloads?.volumes?.declared(spec)];
    if (!provider || declared.length === 0) continue;
    const ids = await provider.idsOf(softwareRecords(store, clusterId, software));
    all.push(...declared.map((one) => ({ ...one, software, provider, volumeId: ids[one.name] })));
  }
  return all;
}

export interface Origin {
  readonly volume: WorkloadVolume;
  /** The EBS volume that is in use, or that was when the cluster was deleted. */
  readonly found?: Volume;
  /** Without one: its newest snapshot up to the backup's. */
  readonly snapshot?: VolumeSnapshot;
}

/** Goes by tags, since a restore rewinds the software's records to volumes that may have been replaced since. */
export async function workloadOrigins(
  deps: Deps,
  owner: Owner,
  spec: ClusterSpec,
  backupId: string,
  unsaved?: BackupRecord,
): Promise<Origin[]> {
  const volumes = await workloadVolumes(deps.store, owner.clusterId, spec);
  if (volumes.length === 0) return [];
  const nameTags = [...new Set(volumes.map(({ provider }) => provider.nameTag))];
  const [tagged, snapshots] = await Promise.all([
    findVolumes(deps.ec2, [...ownerFilters(owner), { Name: 'tag-key', Values: nameTags }]),
    restorableSnapshots(deps, owner, unsaved),
  ]);
  const usable = snapshots.filter(({ backup }) => backup <= backupId);
  return volumes.map((volume) => {
    const { provider, name, volumeId } = volume;
    const named = tagged.filter(
      ({ Tags, State }) =>
        tagValue(Tags, provider.nameTag) === provider.tagFor(owner, spec, name) &&
        (State === 'available' || State === 'in-use'),
    );
    const found = named.find(({ VolumeId }) => VolumeId === volumeId) ?? named[0];
    return found ? { volume, found } : { volume, snapshot: newestCopy(usable, name) };
  });
}
