import { STATE_BEFORE_RESTORE, withoutInstance, type NodeRecord } from '../model/records.ts';
import { findDrift } from '../plan/drift.ts';
import { strandedGroups } from '../plan/stranded.ts';
import { groupIn, isWanted } from '../plan/wanted.ts';
import { observe } from '../resources/ec2/observe.ts';
import type { TargetCalls } from '../resources/elb/target-health.ts';
import { withdrawNodes } from '../resources/elb/withdraw.ts';
import { holdsState, partsWithState, softwareWithState } from '../software/backed-up.ts';
import { partOf, softwareOn } from '../software/registry.ts';
import { updateCluster } from '../state/update-cluster.ts';
import type { MachineContext } from './machines/context.ts';
import { keepVolumes } from './machines/release-volumes.ts';
import { settleLaunch } from './machines/settle-launch.ts';
import { terminateNodes } from './machines/terminate.ts';
import { situationOf } from './operation/situation.ts';

/** Ends what is left of the servers and keeps their state volumes. The next round builds them all anew. */
export async function setServersAside(context: MachineContext & { readonly elb: TargetCalls }): Promise<void> {
  const { inventory, spec, owner, operation, store } = context;
  const part = partsWithState(spec).find(({ name }) => name === operation.options?.part);
  if (!part && softwareWithState(spec).length === 0) return;
  await updateCluster(store, owner.cluster, { restoring: operation.options?.backup, restoringPart: part?.name });
  for (const intent of inventory.launches) await settleLaunch(context, intent);
  if (inventory.nodes.length === 0) return;

  const { nodes, lost } = findDrift(await situationOf(context), await observe(context, owner, inventory));
  const isHolder = ({ group }: NodeRecord): boolean =>
    part?.heldBy(groupIn(spec, group)) ?? holdsState(groupIn(spec, group), spec);
  const stranded = strandedGroups({ spec, nodes });
  const withSoftware = nodes.filter(({ group, broken }) =>
    part
      ? partOf(groupIn(spec, group)) === part.name
      : softwareOn(groupIn(spec, group), spec).length > 0 && !(broken && stranded.has(group)),
  );
  const ending = withSoftware.filter((node) => isHolder(node) || node.broken);
  await withdrawNodes(context, ending);
  await terminateNodes(context, ending);

  const leaving = ending.flatMap((node) =>
    inventory.volumesOf(node.name).filter(({ name }) => !isWanted(spec, node) || (name === 'state' && isHolder(node))),
  );
  await keepVolumes(
    context,
    leaving
      .filter(({ volumeId }) => !lost.some((one) => one.volumeId === volumeId))
      .map((volume) => (volume.name === 'state' ? { ...volume, name: STATE_BEFORE_RESTORE } : volume)),
  );
  await inventory.remove({ volumes: leaving });

  const staying = withSoftware.filter((node) => !ending.includes(node) && node.readyWith);
  await inventory.save({
    nodes: [
      ...ending.filter((node) => isWanted(spec, node)).map(withoutInstance),
      ...staying.map((node): NodeRecord => ({ ...node, phase: 'running', leaving: undefined, enrolledBy: undefined })),
    ],
  });
  await inventory.remove({ nodes: ending.filter((node) => !isWanted(spec, node)) });
}
