import type { OperationRecord } from '../../model/operations.ts';
import type { NodeRecord } from '../../model/records.ts';
import { isUnwell, recordedProblems } from '../../plan/health.ts';
import { isOutOfService } from '../../plan/node-problems.ts';
import { lossOf, quorumsAmong } from '../../plan/quorum.ts';
import { namesIn } from '../../plan/resizes.ts';
import type { StepContext } from '../../workflow/worker.ts';

/** These operations have just looked, or go by the last check. */
const GO_BY_HEALTH = new Set(['apply', 'repair', 'scale', 'patch', 'renew', 'backup']);

/** The names of the nodes that a repair or a scaling keeps to. They leave alone what another operation has left unfinished. */
export function scopeOf({
  cluster,
  options: { repair, scale } = {},
}: OperationRecord): ReadonlySet<string> | undefined {
  return scale ? new Set(namesIn(cluster, scale)) : repair && new Set(Object.keys(repair.nodes));
}

/** The nodes that the operation may change. */
export function ownNodes({ operation, inventory }: StepContext): NodeRecord[] {
  const own = scopeOf(operation);
  return own ? inventory.nodes.filter(({ name }) => own.has(name)) : inventory.nodes;
}

/** The nodes that were found running with something wrong inside. */
export const sickIn = ({ inventory }: StepContext): string[] =>
  recordedProblems(inventory.health?.data, inventory.nodes).flatMap(({ kind, node }) =>
    kind === 'sick' ? node.name : [],
  );

/** The running nodes that the health gate does not wait for. It still waits for the servers that a quorum needs. */
export function excusedIn(context: StepContext): string[] {
  const { operation, inventory, spec } = context;
  if (!GO_BY_HEALTH.has(operation.kind)) return [];
  const own = new Set(ownNodes(context));
  const excused = recordedProblems(inventory.health?.data, inventory.nodes)
    .filter((one) => (isUnwell(one) ? isOutOfService(one) : one.kind === 'unfinished' && !own.has(one.node)))
    .map(({ node }) => node);
  if (excused.length === 0) return [];
  const needed = quorumsAmong({ spec, nodes: inventory.nodes })
    .filter((quorum) => lossOf(quorum, (node) => excused.includes(node)))
    .flatMap(({ voters }) => voters);
  return excused.filter((node) => !needed.includes(node)).map(({ name }) => name);
}
