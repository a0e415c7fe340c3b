import type { Attempt, HealthProblem, Rung } from '../model/health.ts';
import type { NodeRecord } from '../model/records.ts';
import type { ClusterSpec } from '../model/spec.ts';
import { unavailableLimit } from './budget.ts';
import { hasFullDisk, isOutOfService, type NodeProblem } from './node-problems.ts';
import { quorumsAmong } from './quorum.ts';
import { groupIn } from './wanted.ts';

/** The first pause is a little shorter than the time between two checks. */
const BACK_OFF = { firstMs: 4 * 60_000, mostMs: 60 * 60_000 };
/** A node that has only just gone silent may be booting. */
const SILENCE_MS = 9 * 60_000;

export interface LadderInput {
  readonly spec: ClusterSpec;
  readonly nodes: readonly NodeRecord[];
  readonly nodeProblems: readonly NodeProblem[];
  readonly attempts: ReadonlyMap<string, Attempt>;
  readonly now: number;
}

/** Gives the time from which something that has been tried in vain is tried again. */
export const retryAt = ({ at, times }: Attempt): number =>
  Date.parse(at) + Math.min(BACK_OFF.firstMs * 2 ** (times - 1), BACK_OFF.mostMs);

export const canStart = ({ kind, faults = [] }: HealthProblem): boolean =>
  kind === 'sick' && faults.some(({ remedies }) => remedies);

const unitsOf = (problem: HealthProblem | undefined): string[] =>
  (problem?.faults ?? []).flatMap(({ remedies = [] }) => remedies.map(({ unit }) => unit));

/** A fault that no attempt was for starts at the foot of the ladder, however lately another was treated. */
export const hasNewFault = (problem: HealthProblem, attempt: Attempt | undefined): boolean =>
  !attempt || unitsOf(problem).some((unit) => attempt.units?.includes(unit) === false);

/** Gives the lowest rung that has not been tried on a running node, if any rung can help it. */
export function nextRung(problem: HealthProblem, attempt: Attempt | undefined, now: number): Rung | undefined {
  if (problem.kind === 'unreachable') {
    // A node that only SSM has lost may well be working.
    if (!problem.faults?.length || !(now - Date.parse(problem.since ?? '') >= SILENCE_MS)) return undefined;
    return attempt && attempt.rung !== 'start' ? 'replace' : 'reboot';
  }
  if (!canStart(problem)) return undefined;
  // What a full disk has broken, neither a reboot nor a new instance would mend.
  if (hasNewFault(problem, attempt) || hasFullDisk(problem)) return 'start';
  return attempt?.rung === 'start' ? 'reboot' : 'replace';
}

/**
 * Returns a function that admits running nodes to be rebooted or replaced together, or says why one must wait. It admits
 * one server, if the healthy ones are a majority without it, and of any other group its `maxUnavailable`.
 */
export function disruptionBudget(input: LadderInput): (node: NodeRecord) => string | undefined {
  const down = new Set(input.nodeProblems.filter(isOutOfService).map(({ node }) => node.name));
  const quorums = quorumsAmong(input);
  const admitted: NodeRecord[] = [];
  const isVoter = (node: NodeRecord): boolean => quorums.some(({ voters }) => voters.includes(node));
  return (node) => {
    const needed = quorums.find(({ voters }) => {
      const others = voters.filter(({ name }) => name !== node.name && !down.has(name));
      return voters.includes(node) && others.length * 2 <= voters.length;
    });
    if (needed) return `the other nodes with the role ${needed.role} would have no quorum without it.`;
    const busy = admitted.filter((other) => (isVoter(node) ? isVoter(other) : other.group === node.group));
    const group = groupIn(input.spec, node.group);
    if (busy.length >= (isVoter(node) ? 1 : unavailableLimit(group, group.count))) return 'it waits for its turn.';
    return void admitted.push(node);
  };
}

/** What an apply does for each node that it finds unwell. It replaces none, as its plan would not have shown that. */
export function rungsOfApply(input: LadderInput): Map<string, Rung> {
  const whyWait = disruptionBudget(input);
  const rungs = input.nodeProblems.flatMap((problem): [string, Rung][] => {
    const { node, detachedVolume } = problem;
    const rung = nextRung(problem, input.attempts.get(node.name), input.now);
    if (!rung || detachedVolume) return [];
    if (rung === 'reboot' && !whyWait(node)) return [[node.name, rung]];
    return canStart(problem) ? [[node.name, 'start']] : [];
  });
  return new Map(rungs);
}

/** A lower rung that is tried again leaves the node as high on the ladder as it was. */
export function withAttempts(
  { attempts, nodeProblems }: Pick<LadderInput, 'attempts' | 'nodeProblems'>,
  rungs: ReadonlyMap<string, Rung>,
  { at, specHash }: Pick<Attempt, 'at' | 'specHash'>,
): Map<string, Attempt> {
  const problems = new Map(nodeProblems.map((problem) => [problem.node.name, problem]));
  const made = [...rungs].map(([name, rung]): [string, Attempt] => {
    const earlier = attempts.get(name);
    const highest = rung === 'start' ? (earlier?.rung ?? rung) : rung;
    const times = earlier?.rung === highest ? earlier.times + 1 : 1;
    const units = [...new Set([...(earlier?.units ?? []), ...unitsOf(problems.get(name))])];
    return [name, { rung: highest, at, times, units, specHash: rung === 'replace' ? specHash : earlier?.specHash }];
  });
  return new Map([...attempts, ...made]);
}
