import { findInstances, findInstancesById, isEnding } from '../../aws/ec2-listings.ts';
import type { Instance } from '../../aws/ec2.ts';
import { tolerate } from '../../aws/errors.ts';
import { batchesOf } from '../../batches.ts';
import { digest } from '../../digest.ts';
import { required } from '../../errors.ts';
import { NotYet } from '../../model/progress.ts';
import type { NodeRecord, Unnamed, VolumeRecord } from '../../model/records.ts';
import { isLive } from '../../plan/situation.ts';
import { wantedTags } from '../../plan/wanted.ts';
import { isClaimed, ownerFilters, TAG, tagValue, toTagList } from '../../tags.ts';
import { someOf } from '../../text.ts';
import type { MachineContext } from './context.ts';
import { died } from './died.ts';
import { newDisks } from './launch-request.ts';
import { ownNodes } from '../operation/unwell.ts';

const DEADLINE_SECONDS = 15 * 60;
/** A listing costs in proportion to its length. */
const PAUSE_MS_PER_NODE = 12;
/** CreateTags allows a burst of 100 calls, and then 10 a second. */
const NAMED_AT_LAUNCH = 90;
/** One call takes 1,000 resources, and AWS advises fewer. */
const CLAIMED_AT_ONCE = 300;

type Seen = readonly [NodeRecord, Instance];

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

function unnamedOf({ spec }: MachineContext, [node, instance]: Seen): Unnamed {
  const disks = instance.BlockDeviceMappings?.flatMap(({ Ebs }) => Ebs?.VolumeId ?? []) ?? [];
  const { Name = node.name } = wantedTags(spec, node);
  const instanceId = required(node.instanceId, 'the instance id');
  return { node: node.name, instanceId, disks, tags: { Name, [TAG.node]: node.name } };
}

/** False while EC2 cannot see one of the instances or disks yet. */
async function tag({ ec2 }: MachineContext, some: readonly Unnamed[], tags: Unnamed['tags']): Promise<boolean> {
  const Resources = some.flatMap(({ instanceId, disks }) => [instanceId, ...disks]);
  return (await tolerate(ec2.CreateTags({ Resources, Tags: toTagList(tags) }), 'not-found')) !== undefined;
}

function running({ spec }: MachineContext, [node, instance]: Seen): NodeRecord {
  const { PrivateIpAddress: privateIp, PrivateDnsName: privateDnsName, PublicIpAddress: publicIp } = instance;
  const tagKeys = Object.keys(wantedTags(spec, node));
  return { ...node, phase: 'running', privateIp, privateDnsName, publicIp, tagKeys };
}

/** One call for each node names its instance and all its disks. */
async function nameNow(context: MachineContext, ready: readonly Seen[]): Promise<void> {
  const nodes: NodeRecord[] = [];
  try {
    await context.progress.concurrently(8, ready, async (seen) => {
      const one = unnamedOf(context, seen);
      const isNamed = tagValue(seen[1].Tags, TAG.node) === one.node || (await tag(context, [one], one.tags));
      if (isNamed) nodes.push(running(context, seen));
    });
  } finally {
    await context.inventory.save({ nodes });
  }
}

/** One call claims many nodes' instances and disks, so that none passes for unused. The later steps name them. */
async function claim(context: MachineContext, ready: readonly Seen[]): Promise<void> {
  const { inventory, progress } = context;
  const widest = Math.max(1, ...ready.map(([, { BlockDeviceMappings = [] }]) => 1 + BlockDeviceMappings.length));
  await progress.concurrently(2, batchesOf(Math.floor(CLAIMED_AT_ONCE / widest), ready), async (batch) => {
    const left = batch.map((seen) => unnamedOf(context, seen));
    if (!(await tag(context, left, { [TAG.claimed]: 'true' }))) return;
    await inventory.save({ namings: [{ id: digest(left), left }] });
    await inventory.save({ nodes: batch.map((seen) => running(context, seen)) });
  });
}

async function recordRunning(context: MachineContext, ready: readonly Seen[]): Promise<void> {
  const { inventory } = context;
  await inventory.save({ volumes: ready.flatMap(([node, instance]) => launchedVolumes(context, node, instance)) });
  const room = NAMED_AT_LAUNCH - inventory.nodes.filter(({ phase }) => phase === 'running').length;
  // A plan knows by the instance's tag that a brought volume is where it belongs.
  const brings = ({ name }: NodeRecord): boolean =>
    inventory.volumesOf(name).some(({ origin }) => origin === 'brought');
  const { now = [], later = [] } = Object.groupBy(ready, ([node], at) => (at < room || brings(node) ? 'now' : 'later'));
  await nameNow(context, now);
  await claim(context, later);
}

/** Two runs of the step at once can each find capacity in a different zone. Only one of them is recorded. */
async function terminateDuplicates({ ec2, inventory }: MachineContext, instances: readonly Instance[]): Promise<void> {
  const recorded = new Set(inventory.nodes.map(({ instanceId }) => instanceId));
  const InstanceIds = instances
    .filter(({ InstanceId, Tags }) => !recorded.has(InstanceId) && tagValue(Tags, TAG.launch) && !isClaimed(Tags))
    .flatMap((instance) => (isEnding(instance) ? [] : (instance.InstanceId ?? [])));
  if (InstanceIds.length > 0) await ec2.TerminateInstances({ InstanceIds });
}

export async function awaitRunning(context: MachineContext): Promise<void> {
  const { ec2, owner, progress } = context;
  const starting = (): NodeRecord[] => ownNodes(context).filter(({ phase }) => phase === 'launched');
  if (starting().length === 0) return;
  const listAll = (): Promise<Instance[]> => findInstances(ec2, ownerFilters(owner));
  // A round of a live cluster launches only a few of its instances.
  const isRound = isLive(context.inventory.nodes);

  await progress.poll(
    'running',
    DEADLINE_SECONDS,
    async () => {
      const ids = starting().flatMap(({ instanceId }) => instanceId ?? []);
      const instances = await (isRound ? findInstancesById(ec2, ids, ownerFilters(owner)) : listAll());
      const byId = new Map(instances.map((instance) => [instance.InstanceId, instance]));
      const seen = starting().flatMap((node): Seen[] => {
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
      if (names.length === 0) return terminateDuplicates(context, isRound ? await listAll() : instances);
      const state = byId.get(starting()[0]?.instanceId)?.State?.Name ?? 'not listed';
      return new NotYet(
        {
          code: 'INSTANCE_NOT_RUNNING',
          node: names[0],
          message: `After 15 minutes, EC2 does not show these as running with their disks: ${someOf(names)}.`,
          hint: 'Start an instance that was stopped, or terminate one that is stuck. Then apply again.',
        },
        `EC2 does not show ${someOf(names)} as running with their disks: ${names[0]} is ${state}.`,
      );
    },
    Math.min(starting().length * PAUSE_MS_PER_NODE, 2_000),
  );
}
