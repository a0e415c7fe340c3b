import { REGION } from '../account.ts';
import { AwsError } from '../aws-error.ts';
import { describeSnapshot } from './descriptions.ts';
import { existing } from './ids.ts';
import { pageOf, type Listing } from './listing.ts';
import { newId, type Actions, type Ec2, type Snapshot } from './model.ts';
import { tagsAtCreation } from './tags.ts';

const SNAPSHOTS: Listing = {
  idParameter: 'SnapshotId',
  idField: 'snapshotId',
  filters: 'snapshot-id volume-id status owner-id',
};

/** EBS takes no second snapshot of a volume within this time. */
const PAUSE_MS = 15_000;

/** EBS copies no more into one region at a time. */
const COPIES_AT_ONCE = 20;

export const copySnapshot =
  (from: Ec2, to: Ec2): Actions[string] =>
  ({ params }) => {
    if (params.required('SourceRegion') !== REGION)
      throw new AwsError('InvalidParameterValue', `The sandbox copies snapshots only from ${REGION}.`);
    const source = existing(from.snapshots, params.required('SourceSnapshotId'));
    if (source.state !== 'completed') throw new AwsError('IncorrectState', 'The source snapshot is not complete.');
    if (
      [...to.snapshots.values()].filter(({ dataOf, state }) => dataOf && state === 'pending').length >= COPIES_AT_ONCE
    )
      throw new AwsError('ResourceLimitExceeded', 'Too many snapshot copies in progress.');
    const copy: Snapshot = {
      ...{ id: newId('snap'), volumeId: 'vol-ffffffff', dataOf: source.dataOf ?? source.id, size: source.size },
      encrypted: source.encrypted || Boolean(params.flag('Encrypted')),
      ...{ createdAt: Date.now(), state: 'pending', tags: tagsAtCreation(params, 'snapshot') },
    };
    to.snapshots.set(copy.id, copy);
    const ending = to.background.wait(to.latency.volumeCreate).then(() => void (copy.state = 'completed'));
    to.background.detach(copy.id, ending);
    return { snapshotId: copy.id };
  };

export const snapshotActions = (ec2: Ec2): Actions => ({
  CreateSnapshot({ params }) {
    const { id: volumeId, shape, encrypted, state, root } = existing(ec2.volumes, params.required('VolumeId'));
    if (state !== 'available' && state !== 'in-use')
      throw new AwsError('IncorrectState', `The volume '${volumeId}' is '${state}'.`);
    if (root) throw new AwsError('UnsupportedOperation', 'In the sandbox a root volume has no disk to copy.');
    if ([...ec2.snapshots.values()].some((one) => one.volumeId === volumeId && Date.now() - one.createdAt < PAUSE_MS))
      throw new AwsError(
        'SnapshotCreationPerVolumeRateExceeded',
        'The maximum per volume CreateSnapshot request rate has been exceeded.',
      );
    const tags = tagsAtCreation(params, 'snapshot');
    const snapshot: Snapshot = {
      id: newId('snap'),
      volumeId,
      size: shape.size,
      encrypted,
      createdAt: Date.now(),
      state: 'pending',
      tags,
    };
    ec2.snapshots.set(snapshot.id, snapshot);
    const slow = ec2.faults.slowSnapshot(volumeId);
    const end = async (): Promise<void> => {
      if (slow) await ec2.background.wait(slow.seconds);
      snapshot.state = slow?.fails ? 'error' : 'completed';
    };
    ec2.background.run(volumeId, async () => {
      try {
        await ec2.hosts().snapshotDisk(volumeId, snapshot.id);
        ec2.background.detach(snapshot.id, end());
      } catch (error) {
        snapshot.state = 'error';
        throw error;
      }
    });
    return describeSnapshot(snapshot);
  },

  CopySnapshot: copySnapshot(ec2, ec2),

  DescribeSnapshots({ params }) {
    const { items, nextToken } = pageOf(params, SNAPSHOTS, [...ec2.snapshots.values()].map(describeSnapshot));
    return { snapshotSet: items, nextToken };
  },

  DeleteSnapshot: ({ params }) => ({
    return: ec2.snapshots.delete(existing(ec2.snapshots, params.required('SnapshotId')).id),
  }),
});
