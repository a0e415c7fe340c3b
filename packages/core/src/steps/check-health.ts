import type { Jump } from '../model/phases.ts';
import { softwareIn, softwareOn } from '../software/registry.ts';
import { counted } from '../text.ts';
import { finishNaming } from './machines/naming.ts';
import { requireResized } from './machines/resize.ts';
import { linkTo, managedNodes, membersAmong, type Link, type NodeContext } from './nodes/context.ts';
import { afterFailure, endsBootAtStart, lastBootActions } from './nodes/enroll-actions.ts';
import { tellGuests } from './nodes/guests.ts';
import { awaitHealthChecks } from './nodes/health-check.ts';
import { roundTrip } from './nodes/round-trip.ts';
import { updateScrapers } from './nodes/scrapers.ts';
import { sessionFor } from './nodes/session.ts';
import { startTraffic } from './nodes/traffic.ts';
import { situationOf, workIn } from './operation/situation.ts';
import { ownNodes } from './operation/unwell.ts';
import { needsRecheck } from './recheck-nodes.ts';

function finishBoot(link: Link): Promise<void> {
  const { inventory } = link;
  const booting = managedNodes(link, ownNodes(link)).filter(({ phase, readyWith }) => phase !== 'ready' && !readyWith);
  const tasks = membersAmong(link, booting)
    .filter((node) => !(endsBootAtStart(node) && inventory.node(node.name).phase === 'started'))
    .map((node) => ({ node, actions: lastBootActions(node) }));
  return roundTrip(link, {
    label: 'finish boot',
    tasks: tasks.filter(({ actions }) => actions.length > 0),
    onAnswers(answers) {
      const failed = answers.filter(({ reply }) => reply.failure);
      return inventory.save({
        nodes: failed.map((answer) => afterFailure(inventory.node(answer.task.node.name), answer)),
      });
    },
  });
}

export async function checkHealth(context: NodeContext): Promise<Jump | undefined> {
  const { inventory, progress, spec, operation } = context;
  const link = await linkTo(context);
  // Guests join a cluster's software, so one that runs none has nobody to tell.
  if (softwareIn(spec).length > 0) await progress.once('guests', () => tellGuests(context, link));
  const gate = {
    ...link,
    data: { ...link.data, members: link.data.members.filter((node) => !link.absent.includes(node)) },
  };
  const healthy = (): Promise<void> =>
    progress.together(
      softwareIn(spec).map((one) => progress.once(one.name, () => one.awaitHealthy(sessionFor(gate, one)))),
    );
  const booted = async (): Promise<void> => {
    if (managedNodes(link).length > 0) await progress.once('boot', () => finishBoot(link));
  };

  // endcmd must find the cluster joined. Where no node with a role has one, a round trip can be saved.
  const waitsForCluster = Object.values(spec.groups).some(
    (group) => softwareOn(group, spec).length > 0 && group.cloudInit !== 'none' && group.cloudInit.endcmd.length > 0,
  );
  await progress.together([
    finishNaming(context),
    ...(waitsForCluster ? [healthy().then(booted)] : [healthy(), booted()]),
  ]);
  await awaitHealthChecks(link);
  await startTraffic(context);

  const fresh = ownNodes(context).filter(({ phase }) => phase !== 'ready');
  const readyWith = operation.specHash;
  await inventory.save({
    nodes: fresh.map((node) => ({ ...node, phase: 'ready', readyWith, drifted: undefined, setUpWith: undefined })),
  });
  requireResized(context);
  if (workIn(context, await situationOf(context)).length > 0) return 'Inspect machines';
  await updateScrapers(context, inventory.nodes, true);
  await progress.report(`${counted(gate.data.members.length, 'node')} ready`);
  return operation.kind === 'apply' && !needsRecheck(context) ? 'Run workloads' : undefined;
}
