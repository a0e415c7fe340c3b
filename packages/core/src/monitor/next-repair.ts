import { byNodes, type Rung } from '../model/health.ts';
import type { ApplyOptions } from '../model/operations.ts';
import { isWidespread, lostZones, type RepairInput } from '../plan/brakes.ts';
import type { NodeProblem } from '../plan/node-problems.ts';
import { decideRepairs, isRetry } from '../plan/repair.ts';
import { specAt } from '../plan/situation.ts';
import { sized } from '../plan/sizes.ts';
import { isWanted } from '../plan/wanted.ts';
import { lastGoodHashOf } from '../state/current-spec.ts';
import type { Store } from '../state/store.ts';

export interface NextRepair {
  readonly advice: readonly string[];
  /** It is empty if nothing is to be repaired now. */
  readonly rungs: ReadonlyMap<string, Rung>;
  readonly specHash: string;
  readonly options: ApplyOptions;
}

/** The gate of a round cannot ask for these nodes, and no traffic is sent to them. */
const isAbsent = ({ kind, node }: NodeProblem): boolean =>
  kind !== 'sick' && !(kind === 'unfinished' && node.readyWith);

/** An operation goes by one spec, so nodes whose last good spec is another wait for the next check. */
export async function nextRepair(store: Store, facts: RepairInput, workingHash: string): Promise<NextRepair> {
  const { cluster, nodeProblems, attempts } = facts;
  const hashOf = ({ node }: NodeProblem): string =>
    (node.readyWith ? undefined : attempts.get(node.name)?.specHash) ?? lastGoodHashOf(cluster, node, workingHash);
  const files = await store.specs(nodeProblems.map(hashOf));
  const specs = new Map([...files].map(([hash, file]) => [hash, sized(file, facts.nodes)]));
  const strays = nodeProblems.filter((one) => !isWanted(specAt(specs, hashOf(one)), one.node));
  const decision = decideRepairs({ ...facts, strays: new Set(strays.map(({ node }) => node.name)) });

  const due = nodeProblems.filter(({ node }) => decision.rungs.get(node.name) === 'replace');
  const specHash = due[0] ? hashOf(due[0]) : workingHash;
  const replaced = due.filter((one) => hashOf(one) === specHash);
  const mend = [...decision.rungs].filter(([, rung]) => rung !== 'replace');
  const rungs = new Map([...mend, ...replaced.map(({ node }) => [node.name, 'replace'] as const)]);
  // Every other retry goes on with the instance that the last one launched, as the fault may have lain elsewhere.
  const resumes = ({ kind, node }: NodeProblem): boolean =>
    kind === 'unfinished' && (attempts.get(node.name)?.times ?? 0) % 2 === 1;
  const leavesZone = replaced.some((one) => isWidespread(facts, one) || isRetry(facts, one.node.name));
  const repair = {
    nodes: Object.fromEntries(replaced.map(({ node, reason }) => [node.name, reason])),
    absent: nodeProblems.filter((one) => isAbsent(one) && !rungs.has(one.node.name)).map(({ node }) => node.name),
    mend: byNodes(mend),
    resumed: replaced.filter(resumes).map(({ node }) => node.name),
    lostZones: leavesZone ? lostZones(facts) : [],
  };
  return { advice: decision.advice, rungs, specHash, options: { consents: ['allow-replace'], repair } };
}
