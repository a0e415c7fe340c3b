import { digest } from '../../digest.ts';
import type { Action } from '../../model/actions.ts';
import type { NodeRecord } from '../../model/records.ts';
import { SCRAPER_DIRECTORY, scrapes } from '../../software/kit/metrics.ts';
import { SOFTWARE } from '../../software/registry.ts';
import { linkTo, managedNodes, membersAmong, type Link, type NodeContext } from './context.ts';
import { roundTrip } from './round-trip.ts';

/** Writes what a group's nodes scrape with, and removes the rest. The targets are in Prometheus's `file_sd` format. */
function scraperFiles({ data, derived }: Link, group: string): Action[] {
  return SOFTWARE.flatMap((software) => {
    const { name, metrics } = software;
    if (!metrics) return [];
    const members = scrapes(data.spec, group)
      ? data.members.filter(({ spec }) => software.runsOn(spec, data.spec))
      : [];
    const targets = members.map((node) => ({
      targets: [`${node.privateIp}:${metrics.port}`],
      labels: { instance: node.name, group: node.group },
    }));
    const files = {
      [`${name}-ca.pem`]: () => metrics.ca(data.spec, derived),
      ...(metrics.token && { [`${name}.token`]: () => metrics.token?.(derived, group) ?? '' }),
      [`${name}.json`]: () => `${JSON.stringify(targets)}\n`,
    };
    return Object.entries(files).map(([file, content]): Action => {
      const path = `${SCRAPER_DIRECTORY}/${file}`;
      return targets.length > 0 ? { do: 'file', path, content: content(), mode: '0644' } : { do: 'remove', path };
    });
  });
}

/**
 * Brings the scraper's files on these nodes up to date. With `mayFail`, one that cannot take them is tried again by the
 * next operation.
 */
export async function updateScrapers(
  context: NodeContext,
  among: NodeRecord[],
  mayFail: boolean,
): Promise<void> {
  const { inventory, spec, progress } = context;
  const nodes = managedNodes(context, among).filter(
    (node) => node.envelopeKey && node.broken === undefined && (node.scraperFiles || scrapes(spec, node.group)),
  );
  if (nodes.length === 0) return;
  const link = await linkTo(context);
  const online = await link.channel.online(nodes.flatMap(({ instanceId }) => instanceId ?? []));
  const present = membersAmong(link, nodes).filter(
    (node) => !link.absent.includes(node) && (!mayFail || online.has(node.instanceId)),
  );
  const tasks = [...Map.groupBy(present, ({ group }) => group)].flatMap(([group, members]) => {
    const actions = scraperFiles(link, group);
    const files = digest(actions);
    return members.map((node) => {
      const wanted = scrapes(spec, group) ? digest([node.instanceId, files]).slice(0, 12) : undefined;
      return { node, actions, wanted };
    });
  });
  const wanted = new Map(tasks.map((task) => [task.node.name, task.wanted]));
  await roundTrip(link, {
    label: 'scraper files',
    mayFail,
    tasks: tasks.filter((task) => inventory.node(task.node.name).scraperFiles !== task.wanted),
    async onAnswers(answers) {
      const { done = [], failed = [] } = Object.groupBy(answers, ({ reply }) => (reply.failure ? 'failed' : 'done'));
      const names = done.map(({ task }) => task.node.name);
      await inventory.save({
        nodes: names.map((name) => ({ ...inventory.node(name), scraperFiles: wanted.get(name) })),
      });
      for (const { task, reply } of mayFail ? failed.slice(0, 1) : [])
        await progress.report(`Going on, though ${task.node.name} keeps its old targets: ${reply.failure?.message}`);
    },
  });
}
