import { findInstances } from '../aws/ec2-listings.ts';
import { tolerate } from '../aws/errors.ts';
import { batchesOf } from '../batches.ts';
import { same } from '../digest.ts';
import { DroverError } from '../errors.ts';
import type { Repair } from '../model/operations.ts';
import type { Jump } from '../model/phases.ts';
import { NotYet } from '../model/progress.ts';
import { REPLACEMENT_REQUESTED, type NodeRecord } from '../model/records.ts';
import { findDrift, type Drift } from '../plan/drift.ts';
import { isLive, withRequest } from '../plan/situation.ts';
import { isWanted, volumeLabel } from '../plan/wanted.ts';
import { nodeWork } from '../plan/work.ts';
import { observe } from '../resources/ec2/observe.ts';
import { ownerFilters, toTagList } from '../tags.ts';
import { someOf } from '../text.ts';
import type { MachineContext } from './machines/context.ts';
import { requireImages } from './machines/require-images.ts';
import { settleLaunch } from './machines/settle-launch.ts';
import { beginRound } from './operation/begin-round.ts';
import { requireConsent } from './operation/consent.ts';
import { situationOf, workIn } from './operation/situation.ts';
import { ownNodes, scopeOf } from './operation/unwell.ts';

async function resetTags({ ec2, inventory, progress }: MachineContext, { retagging }: Drift): Promise<void> {
  await progress.concurrently(5, retagging, async ({ node, resources, set, remove }) => {
    const Resources = [...resources];
    if (remove.length > 0) await ec2.DeleteTags({ Resources, Tags: remove.map((Key) => ({ Key })) });
    await ec2.CreateTags({ Resources, Tags: toTagList(set) });
    await inventory.save({ nodes: [{ ...inventory.node(node), tagKeys: Object.keys(set) }] });
  });
}

async function startStopped(
  { ec2, inventory, owner, progress }: MachineContext,
  nodes: readonly NodeRecord[],
): Promise<void> {
  if (nodes.length === 0) return;
  const names = someOf(nodes.map(({ name }) => name));
  await progress.report(`Starting the stopped ${names}`);
  await progress.poll('started', 15 * 60, async () => {
    const instances = new Map((await findInstances(ec2, ownerFilters(owner))).map((one) => [one.InstanceId, one]));
    const stateOf = (node: NodeRecord): string | undefined => instances.get(node.instanceId)?.State?.Name;
    const stopped = nodes.filter((node) => stateOf(node) === 'stopped').flatMap(({ instanceId }) => instanceId ?? []);
    for (const InstanceIds of batchesOf(100, stopped)) await tolerate(ec2.StartInstances({ InstanceIds }), 'busy');
    if (nodes.some((node) => stateOf(node) !== 'running')) {
      return new NotYet({
        code: 'INSTANCE_NOT_RUNNING',
        message: `EC2 has not started ${names}.`,
        hint: 'Use `drover replace`.',
      });
    }
    // A start gives an instance another public address.
    const publicIpOf = (node: NodeRecord): string | undefined => instances.get(node.instanceId)?.PublicIpAddress;
    return inventory.save({
      nodes: nodes.map((node) => ({ ...inventory.node(node.name), publicIp: publicIpOf(node) })),
    });
  });
}

async function forgetLost({ inventory, operation }: MachineContext, { lost }: Drift): Promise<void> {
  const [first] = lost;
  if (first && !operation.options?.consents?.includes('delete-volumes')) {
    const message = `${volumeLabel(first)} (${first.volumeId}) no longer exists.`;
    throw new DroverError({
      code: 'CONSENT_NEEDED',
      node: first.node,
      message,
      hint: 'Apply with --delete-volumes to go on with a new volume.',
    });
  }
  await inventory.remove({ volumes: lost });
}

/** Marks the repair's own nodes, and changes nothing else. */
async function markForRepair(context: MachineContext, { nodes: reasons, resumed }: Repair): Promise<void> {
  const { inventory, owner } = context;
  const { nodes } = findDrift(await situationOf(context), await observe(context, owner, inventory));
  const marked = nodes
    .filter(
      ({ name, instanceId, broken }) =>
        Object.hasOwn(reasons, name) && instanceId && (broken ?? !resumed?.includes(name)),
    )
    .map(({ name, broken }) => ({ ...inventory.node(name), broken, condemned: reasons[name] }));
  await inventory.save({ nodes: marked });
}

/** Notes which of a scaling's own nodes have lost their instance, as nothing can be asked of those. */
async function markBroken(context: MachineContext): Promise<void> {
  const { inventory, owner } = context;
  const own = new Set(ownNodes(context).flatMap(({ name, instanceId }) => (instanceId ? name : [])));
  if (own.size === 0) return;
  const { nodes, stopped } = findDrift(await situationOf(context), await observe(context, owner, inventory));
  const lost = [...stopped.map(({ name }) => ({ name, broken: 'its instance is stopped' })), ...nodes];
  const marked = lost.filter(({ name, broken }) => own.has(name) && broken);
  await inventory.save({ nodes: marked.map(({ name, broken }) => ({ ...inventory.node(name), broken })) });
}

/** Brings the records up to date with EC2, and undoes the drift that needs no round. */
async function syncWithEc2(context: MachineContext): Promise<void> {
  const { inventory, operation, owner, input } = context;
  for (const intent of inventory.launches) await settleLaunch(context, intent);
  if (operation.kind === 'patch') return;
  if (operation.kind === 'scale') return markBroken(context);
  const repair = operation.options?.repair;
  if (repair) return input.round === 0 ? markForRepair(context, repair) : undefined;
  const saveChanged = (nodes: readonly NodeRecord[]): Promise<void> =>
    inventory.save({ nodes: nodes.filter((node) => !same(node, inventory.node(node.name))) });
  if (input.round === 0) {
    const taken = (node: NodeRecord): NodeRecord =>
      node.surge && isWanted(context.spec, node) ? { ...node, surge: undefined } : node;
    await saveChanged(withRequest(inventory.nodes, operation.options?.replace).map(taken));
  }
  if (inventory.nodes.length === 0) return;
  const drift = findDrift(await situationOf(context), await observe(context, owner, inventory));
  // It may be stopped because EC2 cannot start it.
  const isSpent = ({ name, condemned }: NodeRecord): boolean =>
    condemned === REPLACEMENT_REQUESTED && drift.stopped.some((one) => one.name === name);
  await saveChanged(drift.nodes.map((node) => (isSpent(node) ? { ...node, broken: 'its instance is stopped' } : node)));
  await forgetLost(context, drift);
  await resetTags(context, drift);
  await startStopped(
    context,
    // The round that finishes a change of type has other types to fall back on.
    drift.stopped.filter((node) => !isSpent(node) && !node.resizedFrom),
  );
}

/** A cluster that has never served is built in one round, with nothing to guard or drain. */
export async function inspectMachines(context: MachineContext): Promise<Jump | undefined> {
  await context.progress.once('stock', () => syncWithEc2(context));
  const situation = await situationOf(context);
  if (isLive(situation.nodes) || scopeOf(context.operation)) return requireImages(context, workIn(context, situation));
  const work = nodeWork(situation);
  await requireConsent(context, situation, work);
  await beginRound(context, work);
  return situation.nodes.length === 0 ? 'Launch instances' : 'Retire instances';
}
