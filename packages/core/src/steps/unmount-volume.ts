import { withdrawNodes } from '../resources/elb/withdraw.ts';
import { updateCluster } from '../state/update-cluster.ts';
import { linkTo, membersAmong, type NodeContext } from './nodes/context.ts';
import { unmountActions } from './nodes/mounts.ts';
import { roundTrip } from './nodes/round-trip.ts';
import { isRunning, RESTORE_UNFINISHED, restoredDisks } from './operation/restored-disks.ts';

export async function unmountVolume(context: NodeContext): Promise<void> {
  const { inventory, store, owner, ec2 } = context;
  const disks = restoredDisks(context);
  const node = disks[0]?.node;
  if (!node) return;
  await updateCluster(store, owner.cluster, { state: 'updating' });
  await inventory.save({ nodes: [{ ...node, drifted: node.drifted ?? RESTORE_UNFINISHED }] });
  const paths = disks.flatMap(({ record }) => record.mount ?? []);
  if (paths.length === 0 || !(await isRunning(ec2, node))) return;
  await withdrawNodes(context, [node], { returns: () => true });
  const link = await linkTo(context);
  await roundTrip(link, {
    label: 'unmount',
    clear: true,
    tasks: membersAmong(link, [node]).map((member) => ({
      node: member,
      actions: paths.flatMap((path) => unmountActions(link.data, member, path)),
    })),
    onAnswers() {},
  });
}
