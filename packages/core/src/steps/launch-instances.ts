import { findVolumesById } from '../aws/ec2-listings.ts';
import { batchesOf } from '../batches.ts';
import { canonicalJson } from '../digest.ts';
import { DroverError } from '../errors.ts';
import type { NodeRecord } from '../model/records.ts';
import { groupIn } from '../plan/wanted.ts';
import { counted } from '../text.ts';
import { awaitRunning } from './machines/await-running.ts';
import { candidatesFor, type Candidate } from './machines/candidates.ts';
import type { MachineContext } from './machines/context.ts';
import { launchIntent, newDisks } from './machines/launch-request.ts';
import { makingDo } from './machines/make-do.ts';
import { settleLaunch } from './machines/settle-launch.ts';
import { recordVolumes } from './operation/record-volumes.ts';
import { ownNodes } from './operation/unwell.ts';

const BATCH = 100;
/** RunInstances allows a burst of five calls. */
const AT_ONCE = 5;

interface Batch {
  readonly candidate: Candidate;
  readonly nodes: NodeRecord[];
}

const fullLabel = (node: NodeRecord, { subnet, instanceType }: Candidate): string =>
  `full:${node.group}:${subnet.subnetId}:${instanceType}`;

function bestCandidate(context: MachineContext, node: NodeRecord): Candidate {
  const candidates = candidatesFor(context, node, context.operation.options?.repair?.lostZones);
  const refusals = candidates.map((candidate) => context.journal.get<string>(fullLabel(node, candidate)));
  const candidate = candidates[refusals.indexOf(undefined)];
  if (candidate) return candidate;
  const tried = candidates.map(({ subnet, instanceType }, i) => `${instanceType} in ${subnet.zone}: ${refusals[i]}`);
  throw new DroverError({
    code: 'NO_CAPACITY',
    node: node.name,
    message: `EC2 has no room for ${node.name} in any of its zones, with any of its instance types.`,
    hint: `Add instance types or subnets to group ${node.group}, or apply again later.`,
    log: tried.join('\n'),
  });
}

function batchesToLaunch(context: MachineContext): Batch[] {
  const alike = new Map<string, Batch>();
  for (const node of ownNodes(context).filter(({ instanceId }) => !instanceId)) {
    const candidate = bestCandidate(context, node);
    const address = groupIn(context.spec, node.group).privateIps?.[node.index - 1];
    const key = canonicalJson([node.group, candidate, address, newDisks(context, node)]);
    const batch = alike.get(key) ?? { candidate, nodes: [] };
    alike.set(key, batch);
    batch.nodes.push(node);
  }
  return [...alike.values()].flatMap(({ candidate, nodes }) =>
    batchesOf(BATCH, nodes).map((some) => ({ candidate, nodes: some })),
  );
}

async function launchBatch(context: MachineContext, { nodes, candidate }: Batch): Promise<void> {
  const { inventory, journal, progress } = context;
  const intent = launchIntent(context, nodes, candidate);
  await inventory.save({ launches: [intent] });
  const refusal = await settleLaunch(context, intent);
  if (!refusal) return;
  await journal.set(Object.fromEntries(nodes.map((node) => [fullLabel(node, candidate), refusal.code])));
  await progress.report(`No room for ${candidate.instanceType} in ${candidate.subnet.zone} (${refusal.code})`);
}

/** A node follows the volumes that the file brought to their zone. */
async function placeBroughtVolumes({ ec2, inventory }: MachineContext): Promise<void> {
  const unplaced = new Map(
    inventory.volumes.flatMap((one) => (one.volumeId && !one.zone ? [[one.volumeId, one] as const] : [])),
  );
  const volumes = (await findVolumesById(ec2, [...unplaced.keys()])).flatMap(
    ({ VolumeId = '', AvailabilityZone, Size }) => {
      const record = unplaced.get(VolumeId);
      return record ? [{ ...record, zone: AvailabilityZone, size: Size }] : [];
    },
  );
  await inventory.save({ volumes });
}

async function launchMissing(context: MachineContext): Promise<void> {
  const { progress } = context;
  for (let batches = batchesToLaunch(context); batches.length > 0; batches = batchesToLaunch(context)) {
    // EC2 might give a fixed address to another node that came first.
    const fixed = batches.filter(({ nodes }) => nodes.some(({ group }) => groupIn(context.spec, group).privateIps));
    await progress.concurrently(AT_ONCE, fixed.length > 0 ? fixed : batches, (batch) => launchBatch(context, batch));
  }
}

/** Gives every node of the file a running instance. */
export async function launchInstances(context: MachineContext): Promise<void> {
  const { inventory, progress } = context;
  for (const intent of inventory.launches) await settleLaunch(context, intent);
  await recordVolumes(context);
  await placeBroughtVolumes(context);

  const missing = ownNodes(context).filter(({ instanceId }) => !instanceId).length;
  if (missing > 0) await progress.once('announce', () => progress.report(`Launching ${counted(missing, 'instance')}`));
  await makingDo(context, () => launchMissing(context));
  await awaitRunning(context);
}
