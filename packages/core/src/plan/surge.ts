import { whyNoSurge } from '../cluster-file/checks/surge.ts';
import type { NodeRecord } from '../model/records.ts';
import { nodeName } from '../model/spec.ts';
import { poolOf } from '../software/registry.ts';
import { counted } from '../text.ts';
import { surgeLimit, unavailableLimit } from './budget.ts';
import type { Situation } from './situation.ts';
import { groupIn, isSurge, isWanted, type WantedNode } from './wanted.ts';
import type { Work } from './work.ts';

/*
 * A surge node has a record like any other, but is never wanted. So every plan has its removal, whatever became of the
 * roll that added it, and the rounds only put that removal after their other work.
 */

/** Gives a group's lowest numbers that are neither wanted nor in use. */
function spareNodes({ spec, nodes }: Situation, group: string, count: number): WantedNode[] {
  const used = new Set(nodes.map(({ name }) => name));
  const spare: WantedNode[] = [];
  for (let index = 1; spare.length < count; index++) {
    const node = { name: nodeName(spec.name, group, index), group, index };
    if (!used.has(node.name) && !isWanted(spec, node)) spare.push(node);
  }
  return spare.filter(({ index }) => !whyNoSurge(spec, group, groupIn(spec, group), index));
}

/** Gives the nodes that have no surge node of their own in their zone. */
function uncovered(leaving: readonly NodeRecord[], surging: readonly NodeRecord[]): NodeRecord[] {
  const spare = Map.groupBy(surging, ({ zone }) => zone);
  return leaving.filter(({ zone }) => !spare.get(zone)?.pop());
}

/** Gives the nodes to add before this work on one group. `crowded` names the nodes whose jobs have nowhere to go. */
export function surgeBefore(situation: Situation, batch: readonly Work[], crowded: readonly string[] = []): Work[] {
  const leaving = batch.flatMap(({ action, record }) => (action === 'replace' && record ? [record] : []));
  const group = leaving[0]?.group;
  if (group === undefined) return [];
  const [settings, members] = [groupIn(situation.spec, group), situation.nodes.filter((one) => one.group === group)];
  const surging = members.filter((one) => isSurge(situation.spec, one));
  if (surgeLimit(settings, settings.count) === 0) return [];
  const isAsked = settings.maxSurge !== undefined;
  // A job may be bound to its zone, so each zone can need a round's worth. The bound ends a surge that does not help.
  const zones = new Set(members.map(({ zone }) => zone)).size;
  const most = isAsked ? leaving.length : unavailableLimit(settings, settings.count) * zones;
  const first = leaving.toSorted((a, b) => Number(crowded.includes(a.name)) - Number(crowded.includes(b.name)));
  const needy = uncovered(first, surging).filter(({ name }) => isAsked || crowded.includes(name));
  const reason = isAsked ? 'for the time of the roll' : 'for the time of the roll, as its jobs would not fit otherwise';
  return spareNodes(situation, group, Math.min(needy.length, most - surging.length)).map((node, at) => ({
    node: { ...node, surge: true },
    zone: needy[at]?.zone,
    action: 'create',
    reason,
    server: false,
    urgent: false,
  }));
}

/** Tells of the temporary nodes that this work may bring, which a plan does not list. */
export function surgeNotes({ spec }: Situation, work: readonly Work[]): string[] {
  const rolled = work.filter(({ action, urgent, record }) => action === 'replace' && !urgent && !record?.condemned);
  return [...new Set(rolled.map(({ node }) => node.group))].flatMap((name) => {
    const group = groupIn(spec, name);
    const limit = surgeLimit(group, group.count);
    if (limit === 0 || whyNoSurge(spec, name, group, group.count + 1)) return [];
    if (limit === undefined)
      return poolOf(group) ? `Group ${name} gets temporary nodes first, if its jobs would not fit otherwise.` : [];
    const most = Math.min(limit, unavailableLimit(group, group.count), group.count);
    return `Group ${name} gets up to ${counted(most, 'temporary node')} first.`;
  });
}
