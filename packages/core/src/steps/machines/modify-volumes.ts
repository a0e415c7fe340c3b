import { listWhere } from '../../aws/calls.ts';
import { findVolumesById } from '../../aws/ec2-listings.ts';
import type { Volume } from '../../aws/ec2.ts';
import { AwsError } from '../../aws/errors.ts';
import { DroverError } from '../../errors.ts';
import { NotYet } from '../../model/progress.ts';
import type { VolumeRecord } from '../../model/records.ts';
import type { VolumeSpec } from '../../model/spec.ts';
import { modificationOf } from '../../plan/drift.ts';
import { volumeLabel } from '../../plan/wanted.ts';
import { someOf } from '../../text.ts';
import type { MachineContext } from './context.ts';

interface Disk {
  readonly record: VolumeRecord;
  readonly spec: VolumeSpec;
}

/** A volume that may have to change. */
export interface Target {
  readonly node: string;
  readonly label: string;
  readonly volumeId: string;
  /** With false, the operation goes on if EBS refuses the change. */
  readonly mayWait: boolean;
  changeOf(volume: Volume): object | undefined;
}

const notModified = ({ node, label }: Target, why: string): DroverError =>
  new DroverError({
    code: 'VOLUME_NOT_MODIFIED',
    node,
    message: `EC2 did not modify ${label}: ${why}`,
    hint: 'EBS allows four changes a day to a volume, each once the last has completed. Apply again later.',
  });

async function statesOf(
  { ec2 }: MachineContext,
  ids: readonly string[],
): Promise<Map<string | undefined, string | undefined>> {
  const found = await listWhere(
    ec2.DescribeVolumesModifications,
    ['volume-id', ids],
    (page) => page.VolumesModifications,
  );
  return new Map(found.map(({ VolumeId, ModificationState }) => [VolumeId, ModificationState]));
}

/** Returns once the nodes can use the new sizes, and gives `onDone` the volumes by id. */
export async function modify(
  context: MachineContext,
  label: string,
  targets: readonly Target[],
  onDone: (volumes: ReadonlyMap<string | undefined, Volume>) => Promise<void>,
): Promise<void> {
  const { ec2, progress } = context;
  const refused = new Set<Target>();
  const ids = targets.map(({ volumeId }) => volumeId);
  if (ids.length === 0) return;

  await progress.poll(label, 10 * 60, async () => {
    const [found, states] = await Promise.all([findVolumesById(ec2, ids), statesOf(context, ids)]);
    const volumes = new Map<string | undefined, Volume>(found.map((volume) => [volume.VolumeId, volume]));
    const changeOf = (target: Target): object | undefined => {
      const volume = volumes.get(target.volumeId);
      return volume && target.changeOf(volume);
    };
    const waiting = targets.filter((target) => changeOf(target) || states.get(target.volumeId) === 'modifying');
    await progress.concurrently(
      5,
      waiting.filter(({ volumeId }) => states.get(volumeId) !== 'modifying'),
      async (target) => {
        try {
          await progress.once(`modify ${target.volumeId}`, async () => {
            await ec2.ModifyVolume({ VolumeId: target.volumeId, ...changeOf(target) });
            await progress.report(`Modifying ${target.label}`);
          });
        } catch (error) {
          if (!(error instanceof AwsError && ['busy', 'quota', 'rejected'].includes(error.kind))) throw error;
          if (target.mayWait) throw notModified(target, error.message);
          await progress.report(`EC2 did not modify ${target.label}, so apply again later: ${error.message}`);
          refused.add(target);
        }
      },
    );
    const first = waiting.find((target) => !refused.has(target));
    if (!first) return onDone(volumes);
    const labels = someOf(waiting.map((target) => target.label));
    const { failure } = notModified(first, `still waiting for ${labels}.`);
    return new NotYet(failure, `EC2 has not finished modifying ${labels}.`);
  });
}

/** Grows the nodes' data volumes and changes their type in place. */
export function modifyVolumes(context: MachineContext, disks: readonly Disk[]): Promise<void> {
  const { inventory } = context;
  // A volume that no node has seen was made just as the file says.
  const own = disks.filter(
    ({ record }) => record.origin !== 'brought' && record.volumeId && (record.formatted || record.size !== undefined),
  );
  const used = own.filter(({ record, spec }) => record.formatted || !spec.attach || record.size !== spec.size);
  const targets = used.map(({ record, spec }): Target => ({
    node: record.node,
    label: volumeLabel(record),
    volumeId: record.volumeId ?? '',
    // A node that is down must not wait for EBS to allow a change. The next plan shows what is left to do.
    mayWait: !record.formatted || inventory.node(record.node).readyWith !== undefined,
    changeOf: (volume) => modificationOf(spec, volume),
  }));
  return modify(context, 'modified', targets, (volumes) => {
    const sized = used.map(({ record }) => ({ ...record, size: volumes.get(record.volumeId)?.Size ?? record.size }));
    return inventory.save({ volumes: sized.filter(({ size }, index) => size !== used[index]?.record.size) });
  });
}
