import type { Action } from '../model/actions.ts';
import { registerNodes } from '../resources/elb/registrations.ts';
import { softwareIn } from '../software/registry.ts';
import { linkTo, membersAmong, type NodeContext } from './nodes/context.ts';
import { inTurn } from './nodes/in-turn.ts';
import { mountActions, volumesAfter } from './nodes/mounts.ts';
import { roundTrip } from './nodes/round-trip.ts';
import { isRunning, RESTORE_UNFINISHED, restoredDisks } from './operation/restored-disks.ts';

export async function mountVolume(context: NodeContext): Promise<void> {
  const { inventory, ec2, progress } = context;
  const { volume } = context.operation.options ?? {};
  if (volume?.snapshotId) {
    const all = softwareIn(context.spec).filter(({ workloads }) => workloads?.volumes);
    return inTurn(context, all, ({ workloads }, session) => workloads?.volumes?.swap(session, volume.name));
  }
  const disks = restoredDisks(context);
  const node = disks[0]?.node;
  if (!node) return;
  if (!node.readyWith || !(await isRunning(ec2, node)))
    return progress.report(`${node.name} is not in service. Apply the file to bring it back with the restored volume`);
  const link = await linkTo(context);
  const volumes = disks.map(({ record }) => record);
  const tasks = membersAmong(link, [node])
    .filter(({ spec }) => spec.ssm)
    .map((member) => {
      const mounts = mountActions(link.data, member, node, volumes);
      const starts = mounts.flatMap((one): Action[] =>
        one.do === 'mount' ? [{ do: 'start-dependents', path: one.path }] : [],
      );
      return { node: member, actions: [...mounts, ...starts] };
    });
  await roundTrip(link, {
    label: 'mount',
    clear: true,
    tasks: tasks.filter(({ actions }) => actions.length > 0),
    onAnswers: (answers) => inventory.save({ volumes: answers.flatMap((answer) => volumesAfter(link, answer)) }),
  });
  await registerNodes(context, [node]);
  if (node.drifted === RESTORE_UNFINISHED) await inventory.save({ nodes: [{ ...node, drifted: undefined }] });
}
