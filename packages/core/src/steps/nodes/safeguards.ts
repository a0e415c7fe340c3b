import { digest } from '../../digest.ts';
import type { Action } from '../../model/actions.ts';
import type { Cluster, Member } from '../../model/cluster.ts';
import { softwareOn } from '../../software/registry.ts';
import { clusterData } from '../../state/cluster-data.ts';
import { linkTo, managedNodes, type NodeContext } from './context.ts';
import { roundTrip } from './round-trip.ts';

/** After an unattended update of a library, Ubuntu's needrestart would restart every server, with no regard for quorum. */
function spareFromNeedrestart(units: readonly string[]): Action {
  const content = units.map((unit) => `$nrconf{override_rc}{qr(^${unit.replaceAll('.', '\\.')}$)} = 0;\n`).join('');
  return { do: 'file', path: '/etc/needrestart/conf.d/drover.conf', content, mode: '0644' };
}

export function safeguardsOf(cluster: Cluster, node: Member): Action[] {
  const setups = softwareOn(node.spec, cluster.spec).map((software) => software.node);
  if (setups.length === 0) return [];
  return [
    spareFromNeedrestart(setups.flatMap((setup) => setup.units(cluster, node))),
    ...setups.flatMap((setup) => setup.safeguards?.(cluster, node) ?? []),
  ];
}

export function safeguardsDigest(cluster: Cluster, node: Member): string | undefined {
  const actions = safeguardsOf(cluster, node);
  return actions.length > 0 ? digest(actions).slice(0, 12) : undefined;
}

const dataOf = ({ settings, cluster, spec, pins, inventory }: NodeContext): Cluster =>
  clusterData(settings, cluster.data, { spec, pins, nodes: inventory.nodes });

/** Finds the ready nodes whose safeguards are not today's. */
export function lackingSafeguards(context: NodeContext, data = dataOf(context)): Member[] {
  const ready = managedNodes(context).filter(({ phase, broken }) => phase === 'ready' && broken === undefined);
  const held = new Map(ready.map(({ name, safeguards }) => [name, safeguards]));
  return data.members.filter((node) => held.has(node.name) && held.get(node.name) !== safeguardsDigest(data, node));
}

/** Gives today's safeguards to the nodes that an earlier Drover enrolled. One that cannot take them is tried next time. */
export async function updateSafeguards(context: NodeContext): Promise<void> {
  const { inventory, progress } = context;
  const data = dataOf(context);
  const due = lackingSafeguards(context, data);
  if (due.length === 0) return;
  const link = await linkTo(context);
  const online = await link.channel.online(due.map(({ instanceId }) => instanceId));
  const present = due.filter(
    ({ name, instanceId }) => online.has(instanceId) && !link.absent.some((one) => one.name === name),
  );
  await roundTrip(link, {
    label: 'safeguards',
    mayFail: true,
    tasks: present.map((node) => ({ node, actions: safeguardsOf(data, node) })),
    async onAnswers(answers) {
      const { done = [], failed = [] } = Object.groupBy(answers, ({ reply }) => (reply.failure ? 'failed' : 'done'));
      await inventory.save({
        nodes: done.map(({ task: { node } }) => ({
          ...inventory.node(node.name),
          safeguards: safeguardsDigest(data, node),
        })),
      });
      for (const { task, reply } of failed.slice(0, 1))
        await progress.report(`Going on, though ${task.node.name} could not be updated: ${reply.failure?.message}`);
    },
  });
}
