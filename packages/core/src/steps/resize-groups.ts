import { describeResize, recordsFor } from '../plan/resizes.ts';
import type { StepContext } from '../workflow/worker.ts';

/** Tells each decision, and records the nodes to add. The rounds then launch those, and remove the others. */
export async function resizeGroups({ operation, inventory, spec, progress }: StepContext): Promise<void> {
  for (const resize of operation.options?.scale?.resizes ?? []) {
    await progress.once(`told ${resize.group}`, () => progress.report(describeResize(resize)));
    const added = recordsFor(spec, resize).map((node) => ({ ...node, tentative: true }));
    await inventory.save({ nodes: added.filter(({ name }) => !inventory.has(name)) });
  }
}
