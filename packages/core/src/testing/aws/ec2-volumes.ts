import { fail, type Backend } from './backend.ts';
import { tagsIn } from './resources.ts';

const SECONDS_TO_CHANGE_STATE = 0.5;

/** A volume's `content` stands for its bytes: it is absent on a blank one, and snapshots copy it. */
export function addVolume({ store }: Backend, request, Tags) {
  const { VolumeType = 'gp2', Encrypted = false, KmsKeyId, SnapshotId, AvailabilityZone } = request;
  const snapshot = SnapshotId && store.get(SnapshotId);
  if (snapshot && snapshot.State !== 'completed') fail('IncorrectState', `${SnapshotId} is ${snapshot.State}`);
  const { Iops, Throughput } = { ...(VolumeType === 'gp3' && { Iops: 3000, Throughput: 125 }), ...request };
  return store.add('vol', {
    ...{ VolumeType, Iops, Throughput, Encrypted, KmsKeyId, SnapshotId, AvailabilityZone, Tags },
    Size: request.Size ?? snapshot?.VolumeSize ?? fail('MissingParameter', 'A volume needs a size or a snapshot'),
    ...{ State: 'creating', Attachments: [], content: structuredClone(snapshot?.content) },
  });
}

export function attach(volume, instance, Device: string, DeleteOnTermination = false) {
  const { VolumeId } = volume;
  const attachment = { VolumeId, InstanceId: instance.id, Device, DeleteOnTermination, State: 'attaching' };
  Object.assign(volume, { State: 'in-use', Attachments: [attachment] });
  instance.BlockDeviceMappings.push({ DeviceName: Device, Ebs: { VolumeId, DeleteOnTermination } });
  return attachment;
}

export function detach(volume, instance) {
  Object.assign(volume, { State: 'available', Attachments: [] });
  instance.BlockDeviceMappings = instance.BlockDeviceMappings.filter(({ Ebs }) => Ebs.VolumeId !== volume.id);
}

export function volumes(backend: Backend) {
  const { store, page, clock } = backend;
  const { get } = store;
  const soon = (change: () => void) => backend.later(SECONDS_TO_CHANGE_STATE, change);

  return {
    CreateVolume(input) {
      const volume = addVolume(backend, input, tagsIn(input));
      soon(() => volume.State === 'creating' && (volume.State = 'available'));
      return volume;
    },
    AttachVolume({ VolumeId, InstanceId, Device }) {
      const [volume, instance] = [get(VolumeId), get(InstanceId)];
      if (volume.State !== 'available') fail(volume.State === 'in-use' ? 'VolumeInUse' : 'IncorrectState');
      if (!['running', 'stopped'].includes(instance.State.Name)) fail('IncorrectState');
      if (volume.AvailabilityZone !== instance.Placement.AvailabilityZone) fail('InvalidVolume.ZoneMismatch');
      if (instance.BlockDeviceMappings.some(({ DeviceName }) => DeviceName === Device))
        fail('InvalidParameterValue', `Attachment point ${Device} is already in use`);
      const attachment = attach(volume, instance, Device);
      soon(() => (attachment.State = 'attached'));
      return attachment;
    },
    DetachVolume({ VolumeId }) {
      const volume = get(VolumeId);
      const attachment = volume.Attachments[0] ?? fail('IncorrectState');
      attachment.State = 'detaching';
      soon(() => volume.Attachments[0] === attachment && detach(volume, get(attachment.InstanceId)));
      return attachment;
    },
    DeleteVolume({ VolumeId }) {
      if (get(VolumeId).State === 'in-use') fail('VolumeInUse');
      get(VolumeId).State = 'deleting';
      soon(() => store.all.delete(VolumeId));
    },
    ModifyVolume({ VolumeId, ...change }) {
      const volume = get(VolumeId);
      if (volume.modification === 'modifying') fail('IncorrectModificationState');
      if (change.Size < volume.Size) fail('InvalidParameterValue', 'A volume cannot shrink');
      volume.modification = 'modifying';
      soon(() => Object.assign(volume, change, { modification: 'optimizing' }));
    },
    DescribeVolumesModifications(input) {
      const modified = store.matching('vol', input.Filters, input.VolumeIds).filter(({ modification }) => modification);
      const described = modified.map(({ VolumeId, modification }) => ({ VolumeId, ModificationState: modification }));
      return page(input, 'VolumesModifications', described);
    },
    CreateSnapshot({ VolumeId, Description, ...input }) {
      const { Size: VolumeSize, Encrypted, KmsKeyId, content } = get(VolumeId);
      const snapshot = store.add('snap', {
        ...{ VolumeId, VolumeSize, Encrypted, KmsKeyId, Description, Tags: tagsIn(input) },
        ...{ State: 'pending', StartTime: new Date(clock.now()), content: structuredClone(content) },
      });
      soon(() => snapshot.State === 'pending' && (snapshot.State = 'completed'));
      return snapshot;
    },
    CopySnapshot({ SourceSnapshotId, Description, ...input }) {
      const { VolumeSize, State, content } = get(SourceSnapshotId);
      if (State !== 'completed') fail('IncorrectState');
      const copy = store.add('snap', {
        ...{ VolumeId: 'vol-ffffffff', VolumeSize, Encrypted: true, Description, Tags: tagsIn(input) },
        ...{ State: 'pending', StartTime: new Date(clock.now()), content: structuredClone(content) },
      });
      soon(() => copy.State === 'pending' && (copy.State = 'completed'));
      return { SnapshotId: copy.SnapshotId };
    },
    DeleteSnapshot: ({ SnapshotId }) => void store.all.delete(get(SnapshotId).id),
  };
}
