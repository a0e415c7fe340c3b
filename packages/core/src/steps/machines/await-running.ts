import type { Instance } from '@aws-sdk/client-ec2';
import { tolerate } from '../../aws/errors.ts';
import { findInstances, isEnding } from '../../aws/machines.ts';
import { DroverError, required } from '../../errors.ts';
import { wantedTags } from '../../plan/wanted.ts';
import type { NodeRecord, VolumeRecord } from '../../state/records.ts';
import { TAG, ownerFilters, tagValue, toTagList } from '../../tags.ts';
import { someOf } from '../../workflow/failures.ts';
import { NotYet } from '../../workflow/progress.ts';
import type { MachineContext } from './context.ts';
import { newDisks } from './launch-request.ts';

const DEADLINE_SECONDS = 15 * 60;

const volumeAt = (instance: Instance, device: string | undefined): string | undefined =>
  instance.BlockDeviceMappings?.find(({ DeviceName }) => DeviceName === device)?.Ebs?.VolumeId;

/** The records of the volumes that came with an instance. */
function launchedVolumes(context: MachineContext, node: NodeRecord, instance: Instance): VolumeRecord[] {
  return context.inventory.volumesOf(node.name).flatMap((volume) => {
    const volumeId = volume.volumeId ? undefined : volumeAt(instance, volume.device);
    return volumeId ? [{ ...volume, volumeId, zone: node.zone }] : [];
  });
}

const isComplete = (context: MachineContext, node: NodeRecord, instance: Instance): boolean =>
  instance.State?.Name === 'running' &&
  instance.PrivateIpAddress !== undefined &&
  newDisks(context, node).every(({ DeviceName }) => volumeAt(instance, DeviceName));

/** One call names the instance and all its disks. False while EC2 cannot see one of them yet. */
async function nameResources({ ec2, spec }: MachineContext, node: NodeRecord, instance: Instance): Promise<boolean> {
  if (tagValue(instance.Tags, TAG.node) === node.name) return true;
  const disks = instance.BlockDeviceMappings?.flatMap(({ Ebs }) => Ebs?.VolumeId ?? []) ?? [];
  const { Name = node.name } = wantedTags(spec, node);
  const Resources = [required(node.instanceId, 'the instance id'), ...disks];
  const tagging = ec2.CreateTags({ Resources, Tags: toTagList({ Name, [TAG.node]: node.name }) });
  return (await tolerate(tagging, 'not-found')) !== undefined;
}

async function recordRunning(context: MachineContext, ready: readonly [NodeRecord, Instance][]): Promise<void> {
  const { inventory, progress } = context;
  await inventory.save({ volumes: ready.flatMap(([node, instance]) => launchedVolumes(context, node, instance)) });
  const nodes: NodeRecord[] = [];
  try {
    await progress.inLanes(8, ready, async ([node, instance]) => {
      if (!(await nameResources(context, node, instance))) return;
      const { PrivateIpAddress: privateIp, PrivateDnsName: privateDnsName, PublicIpAddress: publicIp } = instance;
      nodes.push({
        ...node,
        phase: 'running',
        privateIp,
        privateDnsName,
        publicIp,
        tagKeys: Object.keys(wantedTags(context.spec, node)),
      });
    });
  } finally {
    await inventory.save({ nodes });
  }
}

export function died(node: NodeRecord, instance: Instance): DroverError {
  const reason = instance.StateReason?.Message ?? instance.StateTransitionReason ?? 'EC2 gives no reason';
  return new DroverError({
    code: 'INSTANCE_DIED',
    node: node.name,
    message: `Instance ${node.instanceId} ended while it was starting: ${reason}.`,
    hint: 'Apply again to launch another. If it recurs, check the volume quota and the rights to the KMS key.',
  });
}

/** Two runs of the step at once can each find capacity in a different zone. Only one of them is recorded. */
async function endStrays({ ec2, inventory }: MachineContext, instances: readonly Instance[]): Promise<void> {
  const recorded = new Set(inventory.nodes.map(({ instanceId }) => instanceId));
  const InstanceIds = instances
    .filter(
      ({ InstanceId, Tags }) => !recorded.has(InstanceId) && tagValue(Tags, TAG.launch) && !tagValue(Tags, TAG.node),
    )
    .flatMap((instance) => (isEnding(instance) ? [] : (instance.InstanceId ?? [])));
  if (InstanceIds.length > 0) await ec2.TerminateInstances({ InstanceIds });
}

export async function awaitRunning(context: MachineContext): Promise<void> {
  const { ec2, inventory, owner, progress } = context;
  const starting = (): NodeRecord[] => inventory.nodes.filter(({ phase }) => phase === 'launched');
  if (starting().length === 0) return;

  await progress.poll('running', DEADLINE_SECONDS, async () => {
    const instances = await findInstances(ec2, ownerFilters(owner));
    const byId = new Map(instances.map((instance) => [instance.InstanceId, instance]));
    const seen = starting().flatMap((node): [NodeRecord, Instance][] => {
      const instance = byId.get(node.instanceId);
      return instance ? [[node, instance]] : [];
    });
    await recordRunning(
      context,
      seen.filter(([node, instance]) => isComplete(context, node, instance)),
    );
    const dead = seen.find(([, instance]) => isEnding(instance));
    if (dead) throw died(...dead);

    const names = starting().map(({ name }) => name);
    if (names.length === 0) return endStrays(context, instances);
    return new NotYet({
      code: 'INSTANCE_NOT_RUNNING',
      node: names[0],
      message: `After 15 minutes, EC2 does not show these as running with their disks: ${someOf(names)}.`,
      hint: 'Start an instance that was stopped, or terminate one that is stuck. Then apply again.',
    });
  });
}
