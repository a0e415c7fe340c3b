import { byName, byNodes, type Rung } from '../model/health.ts';
import { isUnwell, recordedProblems } from '../plan/health.ts';
import { canStart } from '../plan/ladder.ts';
import { isToPatch } from '../plan/patching.ts';
import { someOf } from '../text.ts';
import type { NodeContext } from './nodes/context.ts';
import { lookAt, mend } from './nodes/mend.ts';
import { reportProblems } from './nodes/report-problems.ts';
import { lackingSafeguards, updateSafeguards } from './nodes/safeguards.ts';

function needsSecondLook({ inventory, operation }: NodeContext): boolean {
  const before = inventory.health?.data;
  return operation.kind === 'patch' || (before !== undefined && before.problems.length + before.general.length > 0);
}

/** Whether `recheckNodes` has any work. An apply passes over the phase if it has none. */
export const needsRecheck = (context: NodeContext): boolean =>
  needsSecondLook(context) || lackingSafeguards(context).length > 0;

/** Looks again after a patch, and if something was wrong before the rounds. They may have removed its cause, as by growing a full volume. */
export async function recheckNodes(context: NodeContext): Promise<void> {
  const { inventory, operation, progress } = context;
  await progress.once('safeguards', () => updateSafeguards(context));
  const names = await progress.once('to start', async () => {
    if (!needsSecondLook(context)) return [];
    const { problems, record } = await lookAt(context);
    const changed = new Set(
      inventory.nodes
        .filter(({ enrolledBy, launchedAt = '' }) => enrolledBy === operation.id || launchedAt >= operation.startedAt)
        .map(({ name }) => name),
    );
    // A node that this operation has changed starts again at the foot of the ladder.
    const attempts = [...byName(record.attempts)].filter(([name]) => !changed.has(name));
    await inventory.saveHealth({ ...record, attempts: byNodes(attempts) });
    return problems.filter((one) => changed.has(one.node.name) && canStart(one)).map(({ node }) => node.name);
  });
  const recorded = () => recordedProblems(inventory.health?.data, inventory.nodes);
  if (names.length > 0) {
    const rungs = new Map(names.map((name): [string, Rung] => [name, 'start']));
    await inventory.saveHealth((await mend(context, recorded(), rungs)).record);
  }
  const left = inventory.nodes.filter((node) => isToPatch(node, operation)).map(({ name }) => name);
  if (left.length > 0) await progress.report(`The window has closed, so ${someOf(left)} must wait for the next patch`);
  await reportProblems(progress, 'Still wrong on', recorded().filter(isUnwell));
}
