import { timestamp } from '../clock.ts';
import { DroverError } from '../errors.ts';
import { byName, byNodes, type ByNodes, type Rung } from '../model/health.ts';
import type { Jump } from '../model/phases.ts';
import { isUnwell, recordedProblems } from '../plan/health.ts';
import { rungsOfApply, withAttempts } from '../plan/ladder.ts';
import { isOutOfService, type NodeProblem } from '../plan/node-problems.ts';
import { lossOf, quorumsAmong } from '../plan/quorum.ts';
import { isLive } from '../plan/situation.ts';
import type { NodeContext } from './nodes/context.ts';
import { lookAt, mend } from './nodes/mend.ts';
import { findUpdates } from './nodes/patch.ts';
import { reportProblems } from './nodes/report-problems.ts';
import { situationOf, workIn } from './operation/situation.ts';

/** A repair keeps to what the check decided. An apply decides now, and spares the nodes that it is about to end. */
async function chooseRungs(context: NodeContext, nodeProblems: readonly NodeProblem[]): Promise<Map<string, Rung>> {
  const { operation, spec, inventory, clock } = context;
  const { repair, replace } = operation.options ?? {};
  if (repair) {
    const unwell = new Set(nodeProblems.filter(isUnwell).map(({ node }) => node.name));
    return new Map([...byName(repair.mend)].filter(([name]) => unwell.has(name)));
  }
  const attempts = byName(inventory.health?.data.attempts);
  const rungs = rungsOfApply({ spec, nodes: inventory.nodes, nodeProblems, attempts, now: clock.now() });
  for (const { node, action } of workIn(context, await situationOf(context)))
    if (action === 'replace' || action === 'remove') rungs.delete(node.name);
  rungs.delete(replace ?? '');
  return rungs;
}

/** Stores what is found and what is to be done, since a later run of the step would find the nodes half mended. */
async function survey(context: NodeContext): Promise<ByNodes<Rung>> {
  const { inventory, operation, progress, clock } = context;
  const { problems, record } = await lookAt(context);
  await reportProblems(progress, 'Found on', problems.filter(isUnwell));
  const rungs = await chooseRungs(context, problems);
  // The check has counted the attempts of a repair.
  const counted = operation.kind === 'repair' ? new Map<string, Rung>() : rungs;
  const tried = { attempts: byName(record.attempts), nodeProblems: problems };
  const attempts = withAttempts(tried, counted, { at: timestamp(clock) });
  await inventory.saveHealth({ ...record, attempts: byNodes(attempts) });
  return byNodes(rungs);
}

/** With no node to change, nothing that follows could bring the servers back, and its health gate would wait in vain. */
async function requireQuorum(context: NodeContext): Promise<void> {
  const { inventory, spec, owner, operation } = context;
  const problems = recordedProblems(inventory.health?.data, inventory.nodes);
  if (operation.options?.replace || problems.some((one) => !isUnwell(one))) return;
  const down = new Map(problems.filter(isOutOfService).map(({ node, reason }) => [node.name, reason]));
  for (const quorum of quorumsAmong({ spec, nodes: inventory.nodes }).filter(({ part }) => !part)) {
    const loss = lossOf(quorum, ({ name }) => down.has(name), 'unhealthy');
    const node = quorum.voters.find(({ name }) => down.has(name))?.name ?? '';
    if (!loss || workIn(context, await situationOf(context)).length > 0) continue;
    throw new DroverError({
      code: 'SERVER_UNHEALTHY',
      node,
      message: `${loss}. On ${node}, ${down.get(node)}.`,
      hint: `\`drover diagnose ${owner.cluster}\` shows their logs. Fix the cause, and apply again.`,
    });
  }
}

/** Looks inside the nodes, and takes the lower rungs of the ladder. The rounds go on beside the nodes that stay unwell. */
export async function fixNodes(context: NodeContext): Promise<Jump | undefined> {
  const { inventory, operation, progress } = context;
  const { repair } = operation.options ?? {};
  if (operation.kind === 'patch' && inventory.nodes.length === 0) return 'Record success';
  if (!isLive(inventory.nodes) || (repair && !repair.mend?.length)) return undefined;
  await progress.once('mended', async () => {
    const rungs = byName(await progress.once('rungs', () => survey(context)));
    if (rungs.size === 0) return;
    const { problems, record } = await mend(context, recordedProblems(inventory.health?.data, inventory.nodes), rungs);
    await inventory.saveHealth(record);
    await reportProblems(
      progress,
      'Still wrong on',
      problems.filter(({ node }) => rungs.has(node.name)),
    );
  });
  if (repair) return Object.keys(repair.nodes).length > 0 ? undefined : 'Record success';
  await requireQuorum(context);
  if (operation.kind !== 'patch') return undefined;
  await progress.once('updates', () => findUpdates(context));
  return workIn(context, await situationOf(context)).length > 0 ? undefined : 'Record success';
}
