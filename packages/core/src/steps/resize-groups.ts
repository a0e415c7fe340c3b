import type { NodeRecord } from '../model/records.ts';
import { nodeName } from '../model/spec.ts';
import { describeResize } from '../plan/resizes.ts';
import type { StepContext } from '../workflow/worker.ts';

/** Tells each decision, and records the nodes to add. The rounds then launch those, and remove the others. */
export async function resizeGroups({ operation, inventory, spec, progress }: StepContext): Promise<void> {
  for (const resize of operation.options?.scale?.resizes ?? []) {
    const { group, add } = resize;
    await progress.once(`told ${group}`, () => progress.report(describeResize(resize)));
    const added = add.map((one): NodeRecord => ({
      ...one,
      name: nodeName(spec.name, group, one.index),
      group,
      phase: 'planned',
      generation: 0,
      tentative: true,
    }));
    await inventory.save({ nodes: added.filter(({ name }) => !inventory.has(name)) });
  }
}
