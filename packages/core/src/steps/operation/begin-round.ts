import { same } from '../../digest.ts';
import type { NodeRecord } from '../../model/records.ts';
import { movesOf } from '../../plan/renames.ts';
import type { Work } from '../../plan/work.ts';
import type { StepContext } from '../../workflow/worker.ts';
import { recordsOf } from './situation.ts';

function marked({ node, record, action, zone }: Work): NodeRecord {
  const { name, group, index, surge } = node;
  if (!record) return { name, group, index, phase: 'planned', generation: 0, ...(surge && { surge, zone }) };
  return { ...record, leaving: action === 'create' || (action === 'update' && !record.readyWith) ? undefined : action };
}

/** Writes down which nodes change in this round. The steps that follow go by the records alone. */
export async function beginRound(context: StepContext, round: readonly Work[]): Promise<void> {
  const nodes = round.map(marked).filter((node, index) => !same(node, round[index]?.record));
  await context.inventory.save({ nodes });
  // A volume that is renamed on its node stays mounted. One that goes to another node waits for its instance to end.
  const staying = round.filter(({ action }) => action !== 'remove');
  await context.inventory.move(staying.flatMap(({ node }) => movesOf(recordsOf(context), node)));
}
