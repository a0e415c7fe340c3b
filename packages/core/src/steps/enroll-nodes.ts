import type { NodeRecord } from '../model/records.ts';
import { softwareOn } from '../software/registry.ts';
import { counted } from '../text.ts';
import { changeSetup } from './nodes/change-setup.ts';
import { linkTo, managedNodes, membersAmong, type Link, type NodeContext } from './nodes/context.ts';
import { afterFailure, enrollActions } from './nodes/enroll-actions.ts';
import { volumesAfter } from './nodes/mounts.ts';
import { patchNodes } from './nodes/patch.ts';
import { roundTrip, type Answer } from './nodes/round-trip.ts';
import { safeguardsDigest } from './nodes/safeguards.ts';
import { ownNodes } from './operation/unwell.ts';

function nodeAfter({ inventory, data, operation, derived }: Link, answer: Answer): NodeRecord {
  const { task, reply } = answer;
  const node = inventory.node(task.node.name);
  if (reply.failure) return afterFailure(node, answer);
  const outputs = task.actions.map((action, index) => ({ action, output: reply.results[index]?.output.trim() ?? '' }));
  const certificates = softwareOn(task.node.spec, data.spec).flatMap((software) => {
    const path = software.tls?.request(data, task.node)?.keyPath;
    const made = outputs.find(({ action }) => action.do === 'tls-key' && action.path === path);
    return made ? [[software.name, { ...node.certificates?.[software.name], csr: made.output }] as const] : [];
  });
  const versions = softwareOn(task.node.spec, data.spec).flatMap((software) => {
    const { name } = software;
    const version = data.pins.releases[name]?.version;
    return version && !software.release?.excludes?.(task.node.spec) ? [[name, version] as const] : [];
  });
  const envelopeKey = outputs.find(({ action }) => action.do === 'envelope-key')?.output;
  return {
    ...node,
    phase: 'enrolled',
    enrolledBy: operation.id,
    envelopeKey,
    rotation: derived.rotation,
    stale: undefined,
    safeguards: safeguardsDigest(data, task.node),
    rootGrownTo: undefined,
    revisions: data.pins.revisions,
    versions: Object.fromEntries(versions),
    certificates: Object.fromEntries(certificates),
  };
}

/** In one round trip: names each node, mounts its volumes, installs its roles and fetches its public keys. */
async function enroll(context: NodeContext): Promise<void> {
  const { inventory, operation, progress } = context;
  const nodes = managedNodes(context, ownNodes(context)).filter(
    (node) => node.phase !== 'ready' && node.enrolledBy !== operation.id,
  );
  if (nodes.length === 0) return;
  const link = await linkTo(context);
  await progress.once('announce', () =>
    progress.report(`Waiting for ${counted(nodes.length, 'node')} to boot and enroll`),
  );
  await roundTrip(link, {
    label: 'enroll',
    clear: true,
    tasks: membersAmong(link, nodes).map((node) => ({
      node,
      actions: enrollActions(link.data, node, inventory.node(node.name), inventory.volumesOf(node.name)),
    })),
    onAnswers: (answers) =>
      inventory.save({
        volumes: answers.flatMap((answer) => volumesAfter(link, answer)),
        nodes: answers.map((answer) => nodeAfter(link, answer)),
      }),
  });
}

/** A live node's files come after its mounts and its node.env, as in a first boot. */
export async function enrollNodes(context: NodeContext): Promise<void> {
  await patchNodes(context);
  await enroll(context);
  await changeSetup(context);
}
