import { AwsError, isTransient } from '../../aws/errors.ts';
import { timestamp } from '../../clock.ts';
import { DroverError } from '../../errors.ts';
import { byName, byNodes, type HealthProblem, type HealthRecord } from '../../model/health.ts';
import type { NodeRecord } from '../../model/records.ts';
import { isUnwell, wasChecked } from '../../plan/health.ts';
import { outsideProblem, withEvidence, type NodeProblem } from '../../plan/node-problems.ts';
import { ownerOf } from '../../state/cluster-data.ts';
import { observe, type ObserveCalls } from '../ec2/observe.ts';
import { lookInside, type Inside, type InsideDeps, type Subject } from './look-inside.ts';

export interface ExamineDeps extends InsideDeps {
  readonly ec2: ObserveCalls;
}

export interface Examination {
  readonly problems: readonly NodeProblem[];
  /** It still has the attempts of the record before it. */
  readonly record: HealthRecord;
}

/** What EC2 shows must still be repaired if SSM refuses the check. */
function blind(error: unknown): Inside {
  if (isTransient(error) || !(error instanceof AwsError || error instanceof DroverError)) throw error;
  return {
    faults: new Map(),
    silent: new Map(),
    general: [`The check cannot look inside the nodes: ${error.message}`],
  };
}

function insideProblem({ faults, silent }: Inside, { name }: NodeRecord): HealthProblem | undefined {
  const [found = [], silence] = [faults.get(name), silent.get(name)];
  const reason = [...(silence ? [silence] : []), ...found.map((fault) => fault.reason)].join('; ');
  return reason ? { kind: silence ? 'unreachable' : 'sick', reason, faults: found } : undefined;
}

/**
 * Finds all that is wrong with a cluster's nodes, and changes nothing. For EC2's events, `interrupted` has the spot
 * instances that are being taken back.
 */
export async function examine(
  deps: ExamineDeps,
  subject: Subject,
  interrupted?: ReadonlySet<string>,
): Promise<Examination> {
  const { inventory, cluster } = subject;
  const observed = await observe(deps, ownerOf(deps.settings, cluster), inventory);
  const outside = new Map(
    inventory.nodes.map((node) => [node, outsideProblem(observed, interrupted ?? new Set(), node)]),
  );
  const running = inventory.nodes.filter((node) => !outside.get(node));
  // A spot warning leaves two minutes and may be next in the queue, so an event makes do with the last look inside.
  const inside = interrupted ? undefined : await lookInside(deps, subject, running).catch(blind);

  const [now, previous] = [timestamp(deps.clock), inventory.health?.data];
  const checkedAt = inside ? now : (previous?.checkedAt ?? now);
  const before = byName(previous?.problems);
  const found = inventory.nodes.flatMap((node) => {
    const last = previous && wasChecked(previous, node) ? previous : undefined;
    const earlier = last && before.get(node.name);
    const problem =
      outside.get(node) ?? (inside ? insideProblem(inside, node) : earlier && isUnwell(earlier) && earlier);
    if (!problem) return [];
    const since = earlier?.kind === problem.kind ? earlier.since : now;
    const seenAt = problem.kind === 'sick' ? checkedAt : earlier ? earlier.seenAt : last?.checkedAt;
    return [{ node, problem: { ...problem, since, seenAt } }];
  });
  return {
    problems: found.map(({ node, problem }) => withEvidence(observed, node, inventory.volumesOf(node.name), problem)),
    record: {
      checkedAt,
      problems: byNodes(found.map(({ node, problem }) => [node.name, problem])),
      general: (inside ?? previous)?.general ?? [],
      rebootsDue: (inside ?? previous)?.rebootsDue,
      attempts: previous?.attempts ?? [],
    },
  };
}
