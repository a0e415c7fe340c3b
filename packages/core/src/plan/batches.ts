import { partOf, poolOf } from '../software/registry.ts';
import { surgeLimit, unavailableLimit } from './budget.ts';
import type { Situation } from './situation.ts';
import { surgeBefore } from './surge.ts';
import { groupIn, isSurge } from './wanted.ts';
import type { Work } from './work.ts';

type Names = ReadonlySet<string>;

/** What the software has said of its jobs. A plan cannot ask. */
export interface Jobs {
  /** For each job, the nodes that run its copies. */
  readonly copies?: readonly Names[];
  /** The nodes whose jobs would not fit on those that stay. */
  readonly crowded?: readonly string[];
}

/** Takes up to `limit` of the work in order, and leaves one node of each of these sets alone. */
function sparing(sets: readonly Names[], work: readonly Work[], limit: number, beside: readonly Work[]): Work[] {
  const counts = sets.filter(({ size }) => size > 1).map((names) => ({ names, left: names.size }));
  const countsOf = ({ node }: Work) => counts.filter(({ names }) => names.has(node.name));
  for (const count of beside.flatMap(countsOf)) count.left--;
  const taken: Work[] = [];
  for (const one of work) {
    if (taken.length >= limit) break;
    const own = countsOf(one);
    if (own.some(({ left }) => left <= 1)) continue;
    for (const count of own) count.left--;
    taken.push(one);
  }
  return taken;
}

/** Chooses among work of one group and rank. The removal of a node that hands over to another counts as a replacement. */
function batchOf(
  situation: Situation,
  due: readonly Work[],
  copies: readonly Names[],
  beside: readonly Work[],
): Work[] {
  const [{ spec, nodes }, [first]] = [situation, due];
  if (!first) return [];
  const [group, members] = [groupIn(spec, first.node.group), nodes.filter((one) => one.group === first.node.group)];
  const size = members.filter((one) => !isSurge(spec, one)).length;
  const unavailable = unavailableLimit(group, size);
  if (first.action === 'remove' && !first.partner)
    return sparing(copies, due, first.node.surge ? Infinity : unavailable, beside);

  const surge = due.some(({ action }) => action === 'replace') ? surgeLimit(group, size) : undefined;
  // Until one node is ready with the change, nothing shows that the change works.
  const isProven = first.partner ? nodes.some((one) => one.group === first.successor?.group) : due.length < size;
  const limit = isProven ? Math.min(unavailable, surge || Infinity) : 1;
  const zones = [...Map.groupBy(members, ({ zone }) => zone).values()];
  return sparing([...copies, ...zones.map((some) => new Set(some.map(({ name }) => name)))], due, limit, beside);
}

/** Nodes that the file has dropped go first, and surge nodes last. */
const rank = ({ action, node }: Work): number => (action !== 'remove' ? 1 : node.surge ? 2 : 0);

/** Gives the next batch of each group, side by side. Groups that take over each other's jobs go in turn. */
export function nextBatches(situation: Situation, work: readonly Work[], { copies = [], crowded }: Jobs): Work[] {
  const laneOf = (name: string): string => {
    const group = groupIn(situation.spec, name);
    return poolOf(group) ?? partOf(group) ?? name;
  };
  const groups = [...Map.groupBy(work, (one) => `${rank(one)} ${one.node.group}`)];
  const inOrder = groups.toSorted(([a], [b]) => parseInt(a) - parseInt(b)).map(([, some]) => some);
  const lanes = Map.groupBy(inOrder, ([one]) => laneOf(one?.node.group ?? ''));
  const batches: Work[][] = [];
  for (const [due = []] of lanes.values()) batches.push(batchOf(situation, due, copies, batches.flat()));
  return batches.flatMap((batch) => {
    const added = surgeBefore(situation, batch, crowded);
    return added.length > 0 ? added : batch;
  });
}
