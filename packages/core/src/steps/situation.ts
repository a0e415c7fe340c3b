import { specHashesOf, type Situation } from '../plan/situation.ts';
import type { StepContext } from '../workflow/worker.ts';

export async function situationOf({ spec, pins, inventory, store }: StepContext): Promise<Situation> {
  const { nodes } = inventory;
  return {
    spec,
    nodes,
    specs: await store.specs(specHashesOf(nodes)),
    placements: pins.placements,
    versions: Object.fromEntries(Object.entries(pins.releases).map(([name, { version }]) => [name, version])),
    volumesOf: (node) => inventory.volumesOf(node),
  };
}
