import { ACCOUNT } from '../account.ts';
import type { Image } from './images.ts';
import { isoTime, type Instance, type InstanceState, type Snapshot, type Volume } from './model.ts';

const STATE_CODES = { pending: 0, running: 16, 'shutting-down': 32, terminated: 48, stopping: 64, stopped: 80 };

export const describeState = (name: InstanceState): object => ({ code: STATE_CODES[name], name });

export function describeInterface(instance: Instance): object {
  const { networkInterface, subnetId, vpcId, privateIp, publicIp } = instance;
  return {
    ...{ subnetId, vpcId },
    networkInterfaceId: networkInterface.id,
    ownerId: ACCOUNT,
    availabilityZone: instance.zone,
    status: 'in-use',
    interfaceType: 'interface',
    privateIpAddress: privateIp,
    privateIpAddressesSet: [{ privateIpAddress: privateIp, primary: true }],
    groupSet: instance.groupIds.map((groupId) => ({ groupId })),
    attachment: { instanceId: instance.id, deviceIndex: 0, status: 'attached', deleteOnTermination: true },
    association: publicIp && { publicIp, ...instance.elasticIp },
    tagSet: networkInterface.tags,
  };
}

/** A terminated instance has lost its network. */
function describeNetwork(instance: Instance): object {
  if (instance.state === 'terminated') return {};
  return {
    subnetId: instance.subnetId,
    vpcId: instance.vpcId,
    privateIpAddress: instance.privateIp,
    privateDnsName: `ip-${instance.privateIp.replaceAll('.', '-')}.ec2.internal`,
    ipAddress: instance.state === 'pending' ? undefined : instance.publicIp,
    groupSet: instance.groupIds.map((groupId) => ({ groupId })),
    networkInterfaceSet: [describeInterface(instance)],
  };
}

export function describeInstance(instance: Instance): { instanceId: string; reservationId: string } {
  const { image, profile, reservationId, clientToken, keyName, stateReason, metadataOptions } = instance;
  // EC2 lists the mappings only some time after the launch.
  const volumes = instance.state === 'pending' ? [] : [...instance.volumes];
  const details = {
    ...{ clientToken, keyName, stateReason, metadataOptions },
    ...describeNetwork(instance),
    imageId: image.id,
    architecture: image.architecture,
    rootDeviceName: image.rootDeviceName,
    rootDeviceType: 'ebs',
    instanceState: describeState(instance.state),
    sourceDestCheck: true,
    amiLaunchIndex: instance.launchIndex,
    instanceType: instance.type.name,
    instanceLifecycle: instance.spot ? 'spot' : undefined,
    launchTime: isoTime(instance.startedAt),
    placement: { availabilityZone: instance.zone, tenancy: 'default' },
    iamInstanceProfile: profile && { arn: profile.arn, id: profile.id },
    blockDeviceMapping: volumes.map((volume) => ({
      deviceName: volume.attachment?.device,
      ebs: describeAttachment(volume),
    })),
    tagSet: instance.tags,
  };
  return { instanceId: instance.id, reservationId, ...details };
}

/** Newest index first: nothing may rely on the order. */
export function describeReservation(instances: readonly Instance[]): object {
  const instancesSet = instances.map(describeInstance).reverse();
  return { reservationId: instances[0]?.reservationId, ownerId: ACCOUNT, instancesSet };
}

export function describeAttachment({ id: volumeId, attachment }: Volume): object | undefined {
  if (!attachment) return undefined;
  const { instance, device, status, deleteOnTermination, time } = attachment;
  return { volumeId, instanceId: instance.id, device, status, deleteOnTermination, attachTime: isoTime(time) };
}

export function describeVolume(volume: Volume): object {
  const { encrypted, kmsKeyId, snapshotId } = volume;
  return {
    ...volume.shape,
    ...{ encrypted, kmsKeyId, snapshotId },
    volumeId: volume.id,
    availabilityZone: volume.zone,
    status: volume.state,
    createTime: isoTime(volume.createdAt),
    multiAttachEnabled: false,
    attachmentSet: volume.attachment ? [describeAttachment(volume)] : [],
    tagSet: volume.tags,
  };
}

export function describeSnapshot({ id, volumeId, size, encrypted, state, createdAt, tags }: Snapshot): object {
  const startTime = isoTime(createdAt);
  return {
    snapshotId: id,
    volumeId,
    volumeSize: size,
    encrypted,
    status: state,
    startTime,
    ownerId: ACCOUNT,
    tagSet: tags,
  };
}

export function describeImage({ id, name, ownerId, architecture, rootDeviceName, rootSize }: Image): object {
  return {
    ...{ name, architecture, rootDeviceName },
    imageId: id,
    imageOwnerId: ownerId,
    imageState: 'available',
    isPublic: true,
    platformDetails: 'Linux/UNIX',
    rootDeviceType: 'ebs',
    virtualizationType: 'hvm',
    enaSupport: true,
    blockDeviceMapping: [
      { deviceName: rootDeviceName, ebs: { volumeSize: rootSize, volumeType: 'gp3', deleteOnTermination: true } },
    ],
  };
}
