import { ZONES } from '../account.ts';
import { AwsError } from '../aws-error.ts';
import { clientTokens } from './client-tokens.ts';
import { describeAttachment, describeVolume } from './descriptions.ts';
import { existing } from './ids.ts';
import { pageOf, type Listing } from './listing.ts';
import { createDisk, newId, type Actions, type Attachment, type Ec2, type Instance, type Volume } from './model.ts';
import { tagsAtCreation } from './tags.ts';
import { checkDevice, keyNeeds, volumeRequest } from './volume-rules.ts';

const BUSY_RETRY_SECONDS = 0.25;

const VOLUMES: Listing = {
  idParameter: 'VolumeId',
  idField: 'volumeId',
  filters: `volume-id status size volume-type encrypted snapshot-id availability-zone
    attachment.instance-id=attachmentSet.instanceId attachment.device=attachmentSet.device
    attachment.status=attachmentSet.status attachment.delete-on-termination=attachmentSet.deleteOnTermination`,
};

export function release(volume: Volume): void {
  volume.attachment?.instance.volumes.delete(volume);
  volume.attachment = undefined;
  volume.state = 'available';
}

export function deleteVolume(ec2: Ec2, volume: Volume): void {
  volume.state = 'deleting';
  ec2.background.run(volume.id, async () => {
    await ec2.background.wait(ec2.latency.volumeCreate);
    try {
      if (!volume.root) await ec2.hosts().deleteDisk(volume.id);
    } finally {
      ec2.volumes.delete(volume.id);
    }
  });
}

/** Runs in turn with the instance's own changes, unless one of those has ended the attachment. */
async function onInstance(ec2: Ec2, volume: Volume, attachment: Attachment, job: () => Promise<void>): Promise<void> {
  ec2.background.run(attachment.instance.id, async () => (volume.attachment === attachment ? job() : undefined));
  await ec2.background.settled(attachment.instance.id);
}

function checkAttachable(volume: Volume, instance: Instance, device: string): void {
  if (instance.state !== 'running' && instance.state !== 'stopped') {
    throw new AwsError('IncorrectState', `Instance '${instance.id}' is not 'running'.`);
  }
  if (volume.zone !== instance.zone) {
    const message = `The volume '${volume.id}' is not in the same availability zone as instance '${instance.id}'`;
    throw new AwsError('InvalidVolume.ZoneMismatch', message);
  }
  if (volume.attachment) throw new AwsError('VolumeInUse', `${volume.id} is already attached to an instance`);
  if (volume.state !== 'available') throw new AwsError('IncorrectState', `${volume.id} is not 'available'.`);
  if (volume.root) throw new AwsError('UnsupportedOperation', 'In the sandbox a root volume has no disk to attach.');
  checkDevice(
    device,
    [...instance.volumes].flatMap(({ attachment }) => attachment?.device ?? []),
  );
  if (instance.volumes.size >= instance.type.maxVolumes) {
    throw new AwsError('AttachmentLimitExceeded', `${instance.type.name} takes ${instance.type.maxVolumes} volumes.`);
  }
}

function attach(ec2: Ec2, volume: Volume, instance: Instance, device: string): void {
  const attachment: Attachment = {
    instance,
    device,
    time: Date.now(),
    status: 'attaching',
    deleteOnTermination: false,
  };
  volume.attachment = attachment;
  volume.state = 'in-use';
  instance.volumes.add(volume);
  ec2.background.run(volume.id, async () => {
    await ec2.background.wait(ec2.latency.volumeAttach);
    await onInstance(ec2, volume, attachment, async () => {
      await ec2.hosts().attachDisk(instance.id, volume.id, device);
      if (attachment.status === 'attaching') attachment.status = 'attached';
    });
  });
}

/** A mounted disk stays `busy` until the host lets go of it, with `Force` too. */
function detach(ec2: Ec2, volume: Volume, attachment: Attachment): void {
  attachment.status = 'detaching';
  ec2.background.run(volume.id, async () => {
    for (let pause = ec2.latency.volumeAttach; volume.attachment === attachment; pause = BUSY_RETRY_SECONDS) {
      await ec2.background.wait(pause);
      await onInstance(ec2, volume, attachment, async () => {
        if (await ec2.hosts().detachDisk(attachment.instance.id, volume.id)) release(volume);
        else attachment.status = 'busy';
      });
    }
  });
}

function create(ec2: Ec2, volume: Volume): Volume {
  ec2.volumes.set(volume.id, volume);
  ec2.background.run(volume.id, async () => {
    await ec2.background.wait(ec2.latency.volumeCreate);
    try {
      await createDisk(ec2, volume);
      volume.state = 'available';
    } catch (error) {
      volume.state = 'error';
      throw error;
    }
  });
  return volume;
}

export function volumeActions(ec2: Ec2): Actions {
  const once = clientTokens<Volume>();
  return {
    async CreateVolume({ params, authorize }) {
      const zone = params.required('AvailabilityZone');
      if (!ZONES.includes(zone)) throw new AwsError('InvalidZone.NotFound', `The zone '${zone}' does not exist.`);
      const request = await volumeRequest(ec2, params, params.integer('Size'));
      await authorize(() => keyNeeds(ec2, request));
      const fresh = { ...request, zone, createdAt: Date.now(), root: false, tags: tagsAtCreation(params, 'volume') };
      const volume = once(params, '', () =>
        create(ec2, { ...fresh, id: newId('vol'), state: 'creating', modifications: [] }),
      );
      if (!ec2.volumes.has(volume.id)) {
        throw new AwsError('IdempotentParameterMismatch', 'The client token belongs to a volume that was deleted.');
      }
      return describeVolume(volume);
    },

    DescribeVolumes({ params }) {
      const ids = [...new Set(params.list('VolumeId'))];
      const volumes = ids.length > 0 ? ids.map((id) => existing(ec2.volumes, id)) : [...ec2.volumes.values()];
      const { items, nextToken } = pageOf(params, VOLUMES, volumes.map(describeVolume));
      return { volumeSet: items, nextToken };
    },

    async AttachVolume({ params, authorize }) {
      const volume = existing(ec2.volumes, params.required('VolumeId'));
      const instance = existing(ec2.instances, params.required('InstanceId'));
      await authorize(() => keyNeeds(ec2, volume));
      checkAttachable(volume, instance, params.required('Device'));
      attach(ec2, volume, instance, params.required('Device'));
      return { ...describeAttachment(volume) };
    },

    DetachVolume({ params }) {
      const volume = existing(ec2.volumes, params.required('VolumeId'));
      const { attachment } = volume;
      if (!attachment) throw new AwsError('IncorrectState', `Volume '${volume.id}' is in the '${volume.state}' state.`);
      const { instance, device, status } = attachment;
      if ((params.text('InstanceId') ?? instance.id) !== instance.id || (params.text('Device') ?? device) !== device) {
        throw new AwsError('InvalidAttachment.NotFound', `The volume ${volume.id} is not attached there.`);
      }
      if (volume.root)
        throw new AwsError(
          'IncorrectState',
          `Unable to detach root volume '${volume.id}' from instance '${instance.id}'`,
        );
      if (status === 'attaching' || status === 'attached') detach(ec2, volume, attachment);
      return { ...describeAttachment(volume) };
    },

    DeleteVolume({ params }) {
      const volume = existing(ec2.volumes, params.required('VolumeId'));
      if (volume.attachment) {
        throw new AwsError(
          'VolumeInUse',
          `Volume ${volume.id} is currently attached to ${volume.attachment.instance.id}`,
        );
      }
      if (volume.state === 'creating' || volume.state === 'deleting') {
        throw new AwsError('IncorrectState', `The volume '${volume.id}' is '${volume.state}'.`);
      }
      deleteVolume(ec2, volume);
      return { return: true };
    },
  };
}
