import type { NodeRecord } from '../model/records.ts';
import type { Resize } from '../model/scaling.ts';
import { autoscales, type ClusterSpec, type GroupSpec } from '../model/spec.ts';

/*
 * The size of an autoscaled group is stored nowhere: the group wants the nodes that it has, within its bounds. So an
 * apply, a repair or a restore keeps the size, and no number can disagree with the records.
 */

/** Such a node is on its way out, or is left from a roll or from scaling that has failed. */
export const isTemporary = ({ surge, tentative, readyWith, leaving }: NodeRecord): boolean =>
  surge === true || leaving === 'remove' || (tentative === true && readyWith === undefined);

/** Gives the lowest numbers that are not among these. */
export function freeIndexes(used: readonly number[], count: number): number[] {
  const [taken, free] = [new Set(used), [] as number[]];
  for (let index = 1; free.length < count; index++) if (!taken.has(index)) free.push(index);
  return free;
}

/** Orders a group's nodes as they should go: from the fullest zone, so that the last of a zone goes last. */
export function inRemovalOrder(nodes: readonly NodeRecord[]): NodeRecord[] {
  const zones = Map.groupBy(
    nodes.toSorted((a, b) => a.index - b.index),
    ({ zone }) => zone,
  );
  const ranked = [...zones.values()].flatMap((some) => some.map((node, rank) => ({ node, rank })));
  return ranked.sort((a, b) => b.rank - a.rank || b.node.index - a.node.index).map(({ node }) => node);
}

function sizedGroup(name: string, group: GroupSpec, nodes: readonly NodeRecord[], resize?: Resize): GroupSpec {
  if (!group.autoscale) return group;
  const { min, max } = group.autoscale;
  const isKept = (node: NodeRecord): boolean =>
    resize?.add.some(({ index }) => index === node.index) ||
    !(isTemporary(node) || resize?.remove.includes(node.index));
  const own = nodes.filter((node) => node.group === name && isKept(node));
  const renamed = nodes.filter(
    (node) => node.group === group.renamedFrom && !node.surge && !own.some(({ index }) => index === node.index),
  );
  const kept = inRemovalOrder([...own, ...renamed])
    .slice(-max)
    .map(({ index }) => index);
  const indexes = [...kept, ...freeIndexes(kept, min - kept.length)].sort((a, b) => a - b);
  return { ...group, count: indexes.length, indexes };
}

/** The spec with each autoscaled group at its present size, or at that which these decisions give it. */
export function sized(spec: ClusterSpec, nodes: readonly NodeRecord[], resizes: readonly Resize[] = []): ClusterSpec {
  if (!autoscales(spec)) return spec;
  const groups = Object.entries(spec.groups).map(([name, group]) => {
    const resize = resizes.find((one) => one.group === name);
    return [name, sizedGroup(name, group, nodes, resize)] as const;
  });
  return { ...spec, groups: Object.fromEntries(groups) };
}
