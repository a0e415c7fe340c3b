import { findVolumes, findVolumesById } from '../aws/ec2-listings.ts';
import type { Volume } from '../aws/ec2.ts';
import { NotYet } from '../model/progress.ts';
import type { VolumeRecord } from '../model/records.ts';
import type { ClusterSpec } from '../model/spec.ts';
import { softwareVolume } from '../plan/software-volumes.ts';
import { appliedHashOf } from '../state/current-spec.ts';
import { KEY } from '../state/keys.ts';
import { releasedClusters } from '../state/released.ts';
import { ownerFilters, TAG, tagValue } from '../tags.ts';
import { someOf } from '../text.ts';
import type { MachineContext } from './machines/context.ts';
import { DEADLINE_SECONDS, exists, isUnused, release } from './machines/release-volumes.ts';

const isRootDisk = ({ Attachments }: Volume): boolean => Attachments?.[0]?.DeleteOnTermination === true;

/** A record for a volume that has the cluster's tags and no record. In doubt it is one to keep. */
function unrecorded(specs: readonly ClusterSpec[], volume: Volume): VolumeRecord {
  const node = tagValue(volume.Tags, TAG.node);
  const name = tagValue(volume.Tags, TAG.part) ?? tagValue(volume.Tags, 'Name') ?? 'unnamed';
  const rules = specs.flatMap((spec) => softwareVolume(spec, volume) ?? []);
  const rule = rules.find(({ retain }) => retain) ??
    rules[0] ?? { name, retain: !isUnused(volume) && volume.State !== 'error' };
  const place = { volumeId: volume.VolumeId, zone: volume.AvailabilityZone, size: volume.Size };
  return {
    node: node ?? '',
    ordinal: 1,
    device: '',
    origin: 'blank',
    generation: 0,
    formatted: true,
    ...place,
    ...rule,
  };
}

/** The record may be behind the file or ahead of it, and another cluster may have been offered the volume since. */
function atItsSafest(
  { inventory, operation, owner }: MachineContext,
  specs: readonly ClusterSpec[],
  record: VolumeRecord,
  volume: Volume,
): VolumeRecord {
  const group = inventory.has(record.node) ? inventory.node(record.node).group : '';
  const wanted = specs.flatMap(({ groups }) => groups[group]?.volumes[record.name] ?? []);
  if ((tagValue(volume.Tags, TAG.allow) ?? owner.cluster) !== owner.cluster) return { ...record, origin: 'brought' };
  const isNamed = wanted.some(({ volumeIds }) => volumeIds?.includes(volume.VolumeId ?? ''));
  if (isNamed && operation.deleteVolumes) return { ...record, origin: 'brought' };
  return { ...record, retain: record.retain || wanted.some(({ retain }) => retain) };
}

/** A step that died after it had deleted a kept volume has left the record, which no tag leads to any more. */
async function forgetDeleted({ ec2, store, owner }: MachineContext): Promise<void> {
  const ids = (await store.keptVolumes()).flatMap(
    ({ clusterId, volumeId }) => (clusterId === owner.clusterId && volumeId) || [],
  );
  const left = new Set((await findVolumesById(ec2, ids)).filter(exists).map(({ VolumeId }) => VolumeId));
  await store.table.write(ids.filter((id) => !left.has(id)).map(KEY.kept));
}

/** Deletes or keeps every volume of a cluster whose instances are gone. */
export async function releaseVolumes(context: MachineContext): Promise<void> {
  const { ec2, inventory, operation, owner, progress, store } = context;
  // A later cluster of this name may have adopted some, and taken them along when it was released.
  const released = new Set((await releasedClusters(store, owner.cluster)).flatMap((one) => one.adoptedVolumes));
  const tagged = await progress.poll('root disks', DEADLINE_SECONDS, async () => {
    const volumes = (await findVolumes(ec2, ownerFilters(owner))).filter(
      (volume) => exists(volume) && !released.has(volume.VolumeId ?? ''),
    );
    const roots = volumes.filter(isRootDisk).flatMap(({ VolumeId }) => VolumeId ?? []);
    if (roots.length === 0) return volumes;
    const hint = 'Run the command again later.';
    return new NotYet({ code: 'VOLUME_IN_USE', message: `EC2 has not removed the root disks ${someOf(roots)}.`, hint });
  });
  const specs = [context.spec, await store.spec(appliedHashOf(context.cluster.data))];
  const kept = await store.keptVolumes();
  const records = new Map([...kept, ...inventory.volumes].map((v) => [v.volumeId, v]));
  // A volume that was adopted from an earlier cluster has that one's id in its tags.
  const taggedIds = new Set(tagged.map(({ VolumeId }) => VolumeId));
  const adoptedIds = [...kept.filter(({ clusterId }) => clusterId === owner.clusterId), ...inventory.volumes].flatMap(
    ({ volumeId, origin }) => (volumeId && origin !== 'brought' && !taggedIds.has(volumeId) ? [volumeId] : []),
  );
  const adopted = (await findVolumesById(ec2, adoptedIds)).filter(
    (volume) => exists(volume) && tagValue(volume.Tags, TAG.stack) === owner.stack,
  );
  const owned = [...tagged, ...adopted].map((volume) =>
    atItsSafest(context, specs, records.get(volume.VolumeId) ?? unrecorded(specs, volume), volume),
  );
  const brought = inventory.volumes.filter(({ origin }) => origin === 'brought');
  const all = new Map([...brought, ...owned].map((volume) => [volume.volumeId, volume]));
  await release(context, [...all.values()], !operation.deleteVolumes);
  if (operation.deleteVolumes) await forgetDeleted(context);
}
