import { AwsError } from '../aws-error.ts';
import { existing } from './ids.ts';
import { pageOf, type Listing } from './listing.ts';
import { isoTime, type Actions, type Ec2, type Volume } from './model.ts';
import { checkedShape } from './volume-rules.ts';

const MAX_PER_DAY = 4;
const DAY_MS = 86_400_000;

const MODIFICATIONS: Listing = {
  idParameter: 'VolumeId',
  idField: 'volumeId',
  filters: 'volume-id modification-state',
};

function describeLatest({ id, modifications }: Volume): object[] {
  return modifications.slice(-1).map(({ from, to, at, state }) => ({
    ...{ volumeId: id, modificationState: state, startTime: isoTime(at) },
    ...{
      originalSize: from.size,
      originalVolumeType: from.volumeType,
      originalIops: from.iops,
      originalThroughput: from.throughput,
    },
    ...{ targetSize: to.size, targetVolumeType: to.volumeType, targetIops: to.iops, targetThroughput: to.throughput },
  }));
}

function checkModifiable({ id, state, modifications }: Volume): void {
  if (state !== 'available' && state !== 'in-use')
    throw new AwsError('IncorrectState', `The volume '${id}' is '${state}'.`);
  if (modifications.some((change) => change.state === 'modifying' || change.state === 'optimizing')) {
    throw new AwsError('IncorrectModificationState', `The volume '${id}' is still being modified.`);
  }
  if (modifications.filter(({ at }) => Date.now() - at < DAY_MS).length >= MAX_PER_DAY) {
    throw new AwsError('VolumeModificationRateExceeded', `A volume can be modified ${MAX_PER_DAY} times in 24 hours.`);
  }
}

export const modificationActions = (ec2: Ec2): Actions => ({
  ModifyVolume({ params }) {
    const volume = existing(ec2.volumes, params.required('VolumeId'));
    checkModifiable(volume);
    const from = volume.shape;
    const volumeType = params.text('VolumeType') ?? from.volumeType;
    const kept = volumeType === from.volumeType ? from : undefined;
    const to = checkedShape({
      volumeType,
      size: params.integer('Size') ?? from.size,
      iops: params.integer('Iops') ?? kept?.iops,
      throughput: params.integer('Throughput') ?? kept?.throughput,
    });
    if (to.size < from.size)
      throw new AwsError('InvalidParameterValue', 'New size cannot be smaller than existing size');
    const change = { from, to, at: Date.now(), state: 'modifying' };
    volume.modifications.push(change);
    ec2.background.run(volume.id, async () => {
      await ec2.background.wait(ec2.latency.volumeCreate);
      try {
        if (to.size > from.size) await ec2.hosts()[volume.root ? 'resizeRootDisk' : 'resizeDisk']?.(volume.id, to.size);
      } catch (error) {
        change.state = 'failed';
        throw error;
      }
      volume.shape = to;
      change.state = 'optimizing';
      await ec2.background.wait(ec2.latency.volumeCreate);
      change.state = 'completed';
    });
    return { volumeModification: describeLatest(volume)[0] };
  },

  DescribeVolumesModifications({ params }) {
    const untouched = params.list('VolumeId').find((id) => existing(ec2.volumes, id).modifications.length === 0);
    if (untouched)
      throw new AwsError(
        'InvalidVolumeModification.NotFound',
        `Modification for volume '${untouched}' does not exist.`,
      );
    const { items, nextToken } = pageOf(params, MODIFICATIONS, [...ec2.volumes.values()].flatMap(describeLatest));
    return { volumeModificationSet: items, nextToken };
  },
});
