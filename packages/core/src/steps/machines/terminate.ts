import { findInstances, findInstancesById, isEnding } from '../../aws/ec2-listings.ts';
import type { Instance } from '../../aws/ec2.ts';
import { tolerate } from '../../aws/errors.ts';
import { batchesOf } from '../../batches.ts';
import { DroverError } from '../../errors.ts';
import { NotYet } from '../../model/progress.ts';
import type { NodeRecord } from '../../model/records.ts';
import { isRecent } from '../../resources/ec2/observe.ts';
import { ownerFilters, ownerTags, tagValue } from '../../tags.ts';
import { counted, someOf } from '../../text.ts';
import type { MachineContext } from './context.ts';
import { deleteUnclaimedDisks } from './release-volumes.ts';

const DEADLINE_SECONDS = 20 * 60;

interface Targets {
  /** With their ids, the listings leave out the cluster's other instances. */
  readonly ids?: readonly string[];
  readonly includes: (instance: Instance) => boolean;
  /** What was launched so recently that a listing may not show it yet. */
  readonly unseen: (instances: readonly Instance[]) => string[];
}

/** An instance whose tags were removed by hand is out of Drover's reach, and must not be taken for gone. */
async function refuseUntagged(
  { ec2, inventory, owner }: MachineContext,
  targets: Targets,
  tagged: readonly Instance[],
): Promise<void> {
  const seen = new Set(tagged.map(({ InstanceId }) => InstanceId));
  const missing = inventory.nodes.flatMap(({ instanceId }) =>
    instanceId && !seen.has(instanceId) && targets.includes({ InstanceId: instanceId }) ? [instanceId] : [],
  );
  const tags = Object.entries(ownerTags(owner));
  const found = await findInstancesById(ec2, missing);
  const stray = found.find((one) => !isEnding(one) && tags.some(([key, value]) => tagValue(one.Tags, key) !== value));
  if (!stray) return;
  throw new DroverError({
    code: 'INSTANCE_NOT_TERMINATED',
    message: `Instance ${stray.InstanceId} has lost the tags that let Drover end it.`,
    hint: `Terminate it yourself, or tag it ${tags.map((tag) => tag.join('=')).join(', ')}. Then run the command again.`,
  });
}

export async function terminate(context: MachineContext, targets: Targets): Promise<void> {
  const { ec2, owner, progress } = context;
  await progress.poll('terminated', DEADLINE_SECONDS, async () => {
    const [{ ids }, filters] = [targets, ownerFilters(owner)];
    const listed = await (ids ? findInstancesById(ec2, ids, filters) : findInstances(ec2, filters));
    const instances = listed.filter(targets.includes);
    await refuseUntagged(context, targets, instances);
    const idsOf = (some: Instance[]): string[] => some.flatMap(({ InstanceId }) => InstanceId ?? []);
    const alive = idsOf(instances.filter((instance) => !isEnding(instance)));
    if (alive.length > 0) await progress.report(`Terminating ${counted(alive.length, 'instance')}`);
    for (const InstanceIds of batchesOf(500, alive)) {
      await tolerate(ec2.TerminateInstances({ InstanceIds }), 'not-found');
    }
    const left = [
      ...idsOf(instances.filter(({ State }) => State?.Name !== 'terminated')),
      ...targets.unseen(instances),
    ];
    if (left.length === 0) return undefined;
    return new NotYet(
      {
        code: 'INSTANCE_NOT_TERMINATED',
        message: `After 20 minutes, EC2 has not terminated ${someOf(left)}.`,
        hint: 'Run the command again later. If an instance stays stuck, only AWS Support can end it.',
      },
      `EC2 has not terminated ${someOf(left)}.`,
    );
  });
}

export function unseenNodes(
  context: MachineContext,
  nodes: readonly NodeRecord[],
  instances: readonly Instance[],
): string[] {
  const seen = new Set(instances.map(({ InstanceId }) => InstanceId));
  return nodes
    .filter(
      (node) => node.phase === 'launched' && !seen.has(node.instanceId) && isRecent(context.clock, node.launchedAt),
    )
    .map(({ name }) => name);
}

/** Ends the nodes' instances, and deletes the disks that came with those that never ran. */
export async function terminateNodes(context: MachineContext, nodes: readonly NodeRecord[]): Promise<void> {
  const byInstance = new Map(nodes.flatMap((node) => (node.instanceId ? [[node.instanceId, node] as const] : [])));
  if (byInstance.size === 0) return;
  await terminate(context, {
    ids: [...byInstance.keys()],
    includes: ({ InstanceId = '' }) => byInstance.has(InstanceId),
    unseen: (instances) => unseenNodes(context, nodes, instances),
  });
  if (nodes.some(({ phase }) => phase === 'launched')) await deleteUnclaimedDisks(context);
}
