import { isUnwell, recordedProblems } from '../../plan/health.ts';
import { patchWork } from '../../plan/patching.ts';
import { specHashesOf, type Situation } from '../../plan/situation.ts';
import { strandedGroups } from '../../plan/stranded.ts';
import { isPartOfReplacement, nodeWork, type Work } from '../../plan/work.ts';
import type { StepContext } from '../../workflow/worker.ts';
import { scopeOf } from './unwell.ts';

/** The file and the records, which is all that it takes to tell where volumes belong. */
export const recordsOf = ({ spec, inventory }: StepContext): Pick<Situation, 'spec' | 'nodeNamed' | 'volumesOf'> => ({
  spec,
  nodeNamed: (name) => (inventory.has(name) ? inventory.node(name) : undefined),
  volumesOf: (node) => inventory.volumesOf(node),
});

export async function situationOf(context: StepContext): Promise<Situation> {
  const { pins, inventory, store } = context;
  const { nodes } = inventory;
  return {
    ...recordsOf(context),
    nodes,
    specs: await store.specs(specHashesOf(nodes)),
    placements: pins.placements,
    revisions: pins.revisions,
    versions: Object.fromEntries(Object.entries(pins.releases).map(([name, { version }]) => [name, version])),
  };
}

/** In a recovery's first round the survivors make a quorum, which the rest of the work needs. */
const awaitsQuorum = ({ operation, inventory }: StepContext): boolean =>
  operation.kind === 'recover' && inventory.nodes.some(({ adopted, readyWith }) => adopted && !readyWith);

/** The nodes that are down, and that this operation, or this round of it, leaves alone. */
export function absentIn(context: StepContext): string[] {
  const [{ operation, spec }, { nodes }] = [context, context.inventory];
  if (operation.kind === 'patch') {
    const problems = recordedProblems(context.inventory.health?.data, nodes);
    return problems.flatMap((one) => (isUnwell(one) || one.kind === 'unfinished' ? [] : one.node.name));
  }
  const [stranded, waits] = [strandedGroups({ spec, nodes }), awaitsQuorum(context)];
  const lost = nodes.filter(
    ({ group, broken, phase }) => broken !== undefined && (stranded.has(group) || (waits && phase === 'ready')),
  );
  return [...((operation.options?.repair ?? operation.options?.scale)?.absent ?? []), ...lost.map(({ name }) => name)];
}

/** A survivor's instance may hold the only copy of the log, so it stays whatever the file says. */
const isInFirstRound = ({ record, action }: Work): boolean =>
  record !== undefined && record.phase !== 'ready' && !(action === 'replace' && record.adopted && !record.broken);

/** What this operation has to do. A repair, a scaling, a recovery or a replacement keeps to its nodes, and in a restore all else waits for the state. */
export function workIn(context: StepContext, situation: Situation): Work[] {
  const { operation, cluster } = context;
  const all = nodeWork(situation);
  if (cluster.data.restoring) return all.filter(({ record }) => !record?.readyWith);
  if (operation.kind === 'recover') return all.filter(awaitsQuorum(context) ? isInFirstRound : ({ urgent }) => urgent);
  if (operation.kind === 'patch') return patchWork(situation, all, operation, context.clock.now());
  if (operation.options?.replace) return all.filter(isPartOfReplacement);
  const only = scopeOf(operation);
  return only ? all.filter(({ node }) => only.has(node.name)) : all;
}
