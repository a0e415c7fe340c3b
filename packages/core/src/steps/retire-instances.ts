import { goesBack } from '../model/operations.ts';
import type { NodeRecord } from '../model/records.ts';
import { movesOf } from '../plan/renames.ts';
import { unwantedVolumes } from '../plan/wanted.ts';
import type { MachineContext } from './machines/context.ts';
import { detach } from './machines/detach.ts';
import { releaseVolumesOf } from './machines/release-volumes.ts';
import { resizeNodes } from './machines/resize.ts';
import { terminateNodes } from './machines/terminate.ts';
import { recordsOf } from './operation/situation.ts';
import { ownNodes } from './operation/unwell.ts';

/** Ends the instances that leave in this round, changes the type of those that stay, and lets go of the volumes that the file no longer has. */
export async function retireInstances(context: MachineContext): Promise<void> {
  const { inventory, spec } = context;
  const ends = ({ leaving }: NodeRecord): boolean => leaving === 'replace' || leaving === 'remove';
  await terminateNodes(context, ownNodes(context).filter(ends));
  await resizeNodes(context);

  const changing = ownNodes(context).filter(({ leaving, phase }) => leaving !== undefined || phase !== 'ready');
  const records = recordsOf(context);
  const moves = changing.flatMap((node) => movesOf(records, node));
  await inventory.move(moves.filter(({ to }) => inventory.has(to.node)));
  // A renamed volume whose next node is not part of this operation waits for it as a kept one.
  const waiting = new Set(moves.map(({ from }) => from.volumeId));
  const unwanted = changing
    .flatMap((node) => unwantedVolumes(records, node))
    .map((volume) => (waiting.has(volume.volumeId) ? { ...volume, retain: true } : volume));
  const setAside = changing.flatMap(({ name, group }) =>
    inventory.volumesOf(name).filter((volume) => spec.groups[group]?.volumes[volume.name]?.attach === false),
  );
  await detach(context, [...unwanted, ...setAside]);
  // A restore, a recovery or a repair has asked for no consent to lose a volume.
  const keeping = goesBack(context.operation.kind) || context.operation.kind === 'repair';
  await releaseVolumesOf(context, keeping ? unwanted.map((volume) => ({ ...volume, retain: true })) : unwanted);
}
