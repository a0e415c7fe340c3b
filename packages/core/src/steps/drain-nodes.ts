import { isWithin } from '../model/fields/linux.ts';
import type { NodeRecord, VolumeRecord } from '../model/records.ts';
import { mountPath, mountPaths } from '../model/spec.ts';
import { isSameDisk, isSurge, unwantedVolumes } from '../plan/wanted.ts';
import { isDead } from '../plan/work.ts';
import { softwareIn } from '../software/registry.ts';
import { linkTo, membersAmong, type Link, type NodeContext } from './nodes/context.ts';
import { departuresOf, isEnding } from './nodes/departures.ts';
import { unmountActions } from './nodes/mounts.ts';
import { roundTrip } from './nodes/round-trip.ts';
import { sessionFor } from './nodes/session.ts';
import { awaitSurgeTraffic, stopTraffic } from './nodes/traffic.ts';
import { ownNodes } from './operation/unwell.ts';

/** The mounts of a node that stays which the file no longer has, or which a new one would hide; deepest first. */
function staleMounts({ spec, inventory }: Link, node: NodeRecord): VolumeRecord[] {
  const unwanted = unwantedVolumes({ spec, volumesOf: (name) => inventory.volumesOf(name) }, node);
  const coming = Object.values(spec.groups[node.group]?.volumes ?? {})
    .flatMap(mountPaths)
    .filter((path) => !inventory.volumesOf(node.name).some(({ mount }) => mount === path));
  const isStale = (volume: VolumeRecord): boolean => {
    const wanted = spec.groups[node.group]?.volumes[volume.name];
    return (
      unwanted.some((one) => isSameDisk(one, volume)) ||
      coming.some((path) => isWithin(volume.mount ?? '', path)) ||
      !wanted?.attach ||
      mountPath(wanted, volume.ordinal) !== volume.mount
    );
  };
  const mounted = inventory.volumesOf(node.name).filter((volume) => volume.mount && isStale(volume));
  return mounted.sort((a, b) => (b.mount?.length ?? 0) - (a.mount?.length ?? 0));
}

async function unmountStale(link: Link): Promise<void> {
  const { inventory } = link;
  const staying = ownNodes(link).filter((node) => !isEnding(node) && (node.leaving || node.phase !== 'ready'));
  const tasks = membersAmong(link, staying).map((node) => ({
    node,
    actions: staleMounts(link, inventory.node(node.name)).flatMap(({ mount = '' }) =>
      unmountActions(link.data, node, mount),
    ),
  }));
  await roundTrip(link, {
    label: 'unmount',
    clear: true,
    tasks: tasks.filter(({ actions }) => actions.length > 0),
    onAnswers(answers) {
      const done = answers
        .filter(({ reply }) => !reply.failure)
        .flatMap(({ task }) => staleMounts(link, inventory.node(task.node.name)));
      return inventory.save({
        volumes: done.map((volume) => ({ ...volume, mount: undefined, lastMount: volume.mount })),
      });
    },
  });
}

/** Puts the room of the surge nodes to use before anything stops. A repair has no time for that. */
async function coverNodes(context: NodeContext, link: Link): Promise<void> {
  const surging = new Set(link.inventory.nodes.filter((node) => isSurge(link.spec, node)).map(({ group }) => group));
  const ending = ownNodes(context).filter((node) => isEnding(node) && surging.has(node.group) && !isDead(node));
  if (ending.length === 0 || link.operation.kind === 'repair') return;
  for (const software of softwareIn(link.spec)) {
    const isCovered = await link.progress.once(`cover ${software.name}`, async () =>
      software.rounds?.cover?.(sessionFor(link, software), departuresOf(link, ending)),
    );
    if (isCovered) await link.progress.once(`covered ${software.name}`, () => awaitSurgeTraffic(context, surging));
  }
}

export async function drainNodes(context: NodeContext): Promise<void> {
  const link = await linkTo(context);
  await coverNodes(context, link);
  const isDisturbed = (node: NodeRecord): boolean =>
    node.leaving === 'update' ? staleMounts(link, node).length > 0 : node.leaving !== undefined;
  await stopTraffic(context, ownNodes(context).filter(isDisturbed));
  const departures = departuresOf(link, ownNodes(context));
  // Each piece of software may rely on those before it, so they leave from the last to the first.
  for (const software of departures.length > 0 ? softwareIn(link.spec).reverse() : []) {
    await link.progress.once(software.name, async () => software.rounds?.leave(sessionFor(link, software), departures));
  }
  await unmountStale(link);
}
