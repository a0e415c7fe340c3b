import { findVolumesById } from '../aws/ec2-listings.ts';
import type { Ec2 } from '../aws/ec2.ts';
import { isAwsError, tolerate } from '../aws/errors.ts';
import type { KeptVolume } from '../model/records.ts';
import { volumeLabel } from '../plan/wanted.ts';
import type { Settings } from '../settings.ts';
import { KEY } from '../state/keys.ts';
import type { SecretStore } from '../state/secrets/secret-store.ts';
import type { Store } from '../state/store.ts';
import type { ApiRequest, KeptVolumeView } from './contract.ts';
import { Refusal } from './problems.ts';
import { nameIn } from './request.ts';

export interface KeptVolumeDeps {
  readonly store: Store;
  readonly settings: Settings;
  readonly ec2: Pick<Ec2, 'DeleteVolume' | 'DescribeVolumes'>;
  readonly secrets: Pick<SecretStore, 'remove'>;
}

export const keptVolumeView = (volume: KeptVolume): KeptVolumeView => ({
  volumeId: volume.volumeId ?? '',
  cluster: volume.cluster,
  name: volume.node ? volumeLabel(volume) : volume.name,
  size: volume.size,
  zone: volume.zone,
  keptAt: volume.keptAt,
  ...(volume.origin === 'brought' && { brought: true }),
});

/** The secrets of a cluster that is gone go with its last state volume. */
export async function deleteKeptVolume(deps: KeptVolumeDeps, request: ApiRequest): Promise<KeptVolumeView> {
  const { store, ec2, secrets, settings } = deps;
  const [name, kept] = [nameIn(request), await store.keptVolumes()];
  const volume = kept.find(({ volumeId, cluster }) => volumeId === request.path.id && cluster === name);
  if (!volume?.volumeId) {
    throw new Refusal(
      404,
      'KEPT_VOLUME_NOT_FOUND',
      `No such volume was kept from ${name}.`,
      '`drover volumes` lists them.',
    );
  }
  const cluster = (await store.cluster(name))?.data;
  const inUse = new Refusal(
    409,
    'VOLUME_IN_USE',
    `${volume.volumeId} is attached, or may be about to be.`,
    "Detach it, or wait for its cluster's operation to end.",
  );
  if (cluster?.id === volume.clusterId && (cluster.lock ?? cluster.state === 'releasing')) throw inUse;
  // EC2 denies the deletion of a volume that is gone, as it has no tags left to allow it by.
  for (const { VolumeId, State } of volume.origin === 'brought' ? [] : await findVolumesById(ec2, [volume.volumeId])) {
    if (State === 'deleting' || State === 'deleted') continue;
    await tolerate(ec2.DeleteVolume({ VolumeId }), 'not-found').catch((error: unknown) => {
      throw isAwsError(error, 'busy') ? inUse : error;
    });
  }
  const needed = await store.needsSecrets(volume, volume.volumeId);
  if (!needed && cluster?.id !== volume.clusterId)
    await secrets.remove({ stack: settings.stack, cluster: name, clusterId: volume.clusterId });
  await store.table.write([KEY.kept(volume.volumeId)]);
  return keptVolumeView(volume);
}
