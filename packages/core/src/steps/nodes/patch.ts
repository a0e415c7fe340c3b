import type { NodeRecord } from '../../model/records.ts';
import { NotYet } from '../../model/progress.ts';
import { recordedProblems } from '../../plan/health.ts';
import { isToPatch } from '../../plan/patching.ts';
import { updateCluster } from '../../state/update-cluster.ts';
import { counted, someOf } from '../../text.ts';
import { linkTo, managedNodes, membersAmong, type Link, type NodeContext } from './context.ts';
import { runScript, type Call } from './live-script.ts';

const PATCH = { script: 'patch', code: 'PATCH_FAILED' } as const;
const REBOOT_MINUTES = 15;
/** A command that meets the shutdown is lost, and SSM takes minutes to say so. */
const REBOOT_PAUSE_MS = 15_000;

const tasksFor = (link: Link, nodes: readonly NodeRecord[], callFor: (node: NodeRecord) => Call) =>
  membersAmong(link, nodes).map((node) => ({ node, calls: [callFor(link.inventory.node(node.name))] }));

/** Marks the nodes that have updates or wait for a reboot. No other node is disturbed. */
export async function findUpdates(context: NodeContext): Promise<void> {
  const { inventory, operation, progress, store } = context;
  const silent = recordedProblems(inventory.health?.data, inventory.nodes)
    .filter(({ kind }) => kind !== 'sick' && kind !== 'unfinished')
    .map(({ node }) => node.name);
  const { asked = [], skipped = [] } = Object.groupBy(inventory.nodes, (node) =>
    managedNodes(context, [node]).length > 0 && node.envelopeKey && !silent.includes(node.name) ? 'asked' : 'skipped',
  );
  if (skipped.length > 0)
    await progress.report(`Leaving out ${someOf(skipped.map(({ name }) => name))}, which SSM does not reach`);
  const link = await linkTo(context);
  const marked = ([name, output]: [string, string]): NodeRecord => {
    const node = inventory.node(name);
    const isLeftOver = node.patch?.operation === operation.id ? node.patch.isLeftOver : node.patch !== undefined;
    return { ...node, patch: output === 'due' ? { operation: operation.id, isLeftOver } : undefined };
  };
  await runScript(link, {
    ...PATCH,
    label: 'find updates',
    tasks: tasksFor(link, asked, () => ({ what: 'list its updates', words: ['survey'], seconds: 600 })),
    onOutputs: (outputs) => inventory.save({ nodes: outputs.map(marked) }),
  });
  const due = inventory.nodes.filter((node) => isToPatch(node, operation)).length;
  await progress.report(due > 0 ? `Found updates or a reboot due on ${counted(due, 'node')}` : 'No node has updates');
  if (due > 0) await updateCluster(store, operation.cluster, { state: 'updating' });
}

async function awaitReboots(link: Link, rebooting: () => NodeRecord[]): Promise<void> {
  const { inventory, progress } = link;
  const names = (): string[] => rebooting().map(({ name }) => name);
  if (names().length === 0) return;
  await progress.once('rebooting', () => progress.report(`Rebooting ${someOf(names())}`));
  const attempt = async (): Promise<NotYet | undefined> => {
    await runScript(link, {
      ...PATCH,
      label: 'reboot',
      tasks: tasksFor(link, rebooting(), ({ patch }) => ({
        what: 'reboot',
        words: ['reboot_from', patch?.bootId ?? ''],
        seconds: 150,
      })),
      onOutputs: (outputs) =>
        inventory.save({
          nodes: outputs.flatMap(([name, output]) =>
            output === 'up' ? { ...inventory.node(name), patch: undefined } : [],
          ),
        }),
    });
    if (names().length === 0) return undefined;
    const seen = `${someOf(names())} has not come back from its reboot.`;
    const hint = `\`drover diagnose ${link.data.name}\` shows its console. Fix the cause, and patch again.`;
    return new NotYet(
      { code: PATCH.code, node: names()[0], message: `After ${REBOOT_MINUTES} minutes, ${seen}`, hint },
      seen,
    );
  };
  await progress.poll('rebooted', REBOOT_MINUTES * 60, attempt, REBOOT_PAUSE_MS);
}

/** Updates the packages of the round's nodes, which are drained by now, and reboots those that then need it. */
export async function patchNodes(context: NodeContext): Promise<void> {
  const { inventory, operation } = context;
  const due = (): NodeRecord[] =>
    inventory.nodes.filter((node) => node.phase !== 'ready' && isToPatch(node, operation));
  if (due().length === 0) return;
  const link = await linkTo(context);
  const upgraded = ([name, bootId]: [string, string]): NodeRecord => ({
    ...inventory.node(name),
    patch: bootId ? { operation: operation.id, bootId } : undefined,
  });
  await runScript(link, {
    ...PATCH,
    label: 'upgrade',
    tasks: tasksFor(
      link,
      due().filter(({ patch }) => !patch?.bootId),
      () => ({ what: 'update its packages', words: ['upgrade'], seconds: 3600 }),
    ),
    onOutputs: (outputs) => inventory.save({ nodes: outputs.map(upgraded) }),
  });
  await awaitReboots(link, due);
}
