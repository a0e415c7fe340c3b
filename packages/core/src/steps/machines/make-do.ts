import { AwsError } from '../../aws/errors.ts';
import { DroverError } from '../../errors.ts';
import { counted } from '../../text.ts';
import { failureOf } from '../../workflow/failures.ts';
import { noteFailure } from '../../workflow/worker.ts';
import { ownNodes } from '../operation/unwell.ts';
import type { MachineContext } from './context.ts';
import { keepVolumes } from './release-volumes.ts';
import { settleLaunch } from './settle-launch.ts';

const isShortage = (error: unknown): boolean =>
  (error instanceof AwsError && error.kind === 'quota') ||
  (error instanceof DroverError && error.failure.code === 'NO_CAPACITY');

/** Where capacity or a quota ends, a scaling drops the nodes that it cannot launch. It finishes the others, and then fails. */
export async function makingDo(context: MachineContext, launch: () => Promise<void>): Promise<void> {
  const { operation, inventory, progress, store, input } = context;
  try {
    return await launch();
  } catch (error) {
    if (operation.kind !== 'scale' || !isShortage(error)) throw error;
    for (const intent of inventory.launches) await settleLaunch(context, intent);
    const failure = failureOf(error, input.phase);
    const short = failure.node === undefined ? undefined : inventory.node(failure.node).group;
    const nodes = ownNodes(context).filter(({ instanceId, group }) => !instanceId && group === (short ?? group));
    if (nodes.length === 0) throw error;
    await noteFailure(store, input, failure);
    await progress.report(`Going on without ${counted(nodes.length, 'node')}: ${failure.message}`);
    const volumes = nodes.flatMap(({ name }) => inventory.volumesOf(name));
    await keepVolumes(context, volumes);
    await inventory.remove({ volumes });
    await inventory.remove({ nodes });
    return makingDo(context, launch);
  }
}
