import { findInstances, findVolumes, findVolumesById, isEnding } from '../../aws/ec2-listings.ts';
import type { Instance, Volume } from '../../aws/ec2.ts';
import type { VolumeRecord } from '../../model/records.ts';
import type { Imported, Listing } from '../../model/release.ts';
import { together } from '../../model/together.ts';
import { volumeLabel } from '../../plan/wanted.ts';
import { ownerFilters, TAG, tagValue } from '../../tags.ts';
import { listSnapshots } from '../ec2/snapshots.ts';
import type { NetworkContext } from '../network-context.ts';
import { imported, TAGS, tagsOf } from './imported.ts';

const SNAPSHOT = { ignored: ['description', ...TAGS] };

const idOf = ({ VolumeId = '' }: Volume): string => VolumeId;

const instanceImport = (instance: Instance): Imported =>
  imported(
    'aws_instance',
    tagValue(instance.Tags, TAG.node) ?? 'unnamed',
    instance.InstanceId,
    {
      ami: instance.ImageId,
      instance_type: instance.InstanceType,
      subnet_id: instance.SubnetId,
      private_ip: instance.PrivateIpAddress,
      vpc_security_group_ids: instance.SecurityGroups?.map(({ GroupId }) => GroupId),
      iam_instance_profile: instance.IamInstanceProfile?.Arn?.split('/').at(-1),
      source_dest_check: instance.SourceDestCheck,
      key_name: instance.KeyName,
      tags: tagsOf(instance.Tags),
    },
    // To change the user-data, Terraform would stop the instance.
    { ignored: ['user_data', 'user_data_base64', 'user_data_replace_on_change'] },
  );

/** A root disk is a part of its instance. A volume of no node moves with its job, so its attachment is not Terraform's. */
function volumeImports(volume: Volume, record: VolumeRecord | undefined, instances: ReadonlySet<unknown>): Imported[] {
  const { VolumeId, Attachments: [attachment] = [] } = volume;
  if (attachment?.DeleteOnTermination) return [];
  const label = record?.node ? volumeLabel(record) : (record?.name ?? tagValue(volume.Tags, 'Name') ?? 'unnamed');
  const own = imported(
    'aws_ebs_volume',
    label,
    VolumeId,
    {
      availability_zone: volume.AvailabilityZone,
      type: volume.VolumeType,
      size: volume.Size,
      encrypted: volume.Encrypted,
      tags: tagsOf(volume.Tags),
    },
    { ignored: ['final_snapshot'] },
  );
  const { Device: device_name, InstanceId: instance_id } = attachment ?? {};
  const id = `${device_name}:${VolumeId}:${instance_id}`;
  const link = imported('aws_volume_attachment', label, id, { device_name, volume_id: VolumeId, instance_id });
  return [
    ...(record?.origin === 'brought' ? [] : [own]),
    ...(record?.node && instances.has(instance_id) ? [link] : []),
  ];
}

/** `records` are of the volumes that the nodes have, and of those that the cluster has kept. */
export async function machineImports(
  { aws: { ec2 }, owner }: NetworkContext,
  records: readonly VolumeRecord[],
): Promise<Omit<Listing, 'operation'>> {
  const [launched, tagged, snapshots] = await together([
    findInstances(ec2, ownerFilters(owner)),
    findVolumes(ec2, ownerFilters(owner)),
    listSnapshots(ec2, owner.clusterId),
  ]);
  const [recordOf, taggedIds] = [new Map(records.map((one) => [one.volumeId, one])), new Set(tagged.map(idOf))];
  const others = await findVolumesById(
    ec2,
    [...recordOf.keys()].flatMap((id) => (id && !taggedIds.has(id) ? id : [])),
  );
  const instances = launched.filter((instance) => !isEnding(instance));
  const volumes = [...tagged, ...others].filter(({ State }) => !State?.startsWith('delet'));
  const instanceIds = new Set(instances.map(({ InstanceId }) => InstanceId));
  return {
    resources: [
      ...instances.map(instanceImport),
      ...volumes.flatMap((volume) => volumeImports(volume, recordOf.get(volume.VolumeId), instanceIds)),
      ...snapshots.map(({ label, backup, snapshotId, volumeId }) =>
        imported('aws_ebs_snapshot', `${label} ${backup}`, snapshotId, { volume_id: volumeId }, SNAPSHOT),
      ),
    ],
    uses: [...instances.map((one) => one.IamInstanceProfile?.Arn), ...volumes.map((one) => one.KmsKeyId)].flatMap(
      (arn) => arn ?? [],
    ),
    adoptedVolumes: others.filter(({ Tags }) => tagValue(Tags, TAG.cluster) === owner.cluster).map(idOf),
  };
}
