import { millisecondsIn } from '../model/fields/upkeep.ts';
import type { ClusterRecord, NodeRecord } from '../model/records.ts';
import type { DemandRecord, Resize } from '../model/scaling.ts';
import type { GroupSpec } from '../model/spec.ts';
import type { Demand, Leeway } from '../software/kit/scaling.ts';
import { someOf } from '../text.ts';
import { unavailableLimit } from './budget.ts';
import { resizeOf, retriesAt, type Fleet } from './resizes.ts';
import { inRemovalOrder } from './sizes.ts';
import { groupIn, isWanted } from './wanted.ts';

/** After so long a gap between two checks, nothing shows that a node has been idle throughout. */
const LONGEST_GAP_MS = 15 * 60_000;
/** A job that waits so long beside an empty node will not run on another like it. That is tried again after a day. */
const SPURNED_AFTER_MS = 2 * 60_000;
const SPURNED_FOR_MS = 86_400_000;

export interface Outlook extends Fleet {
  readonly cluster: ClusterRecord;
  readonly last?: DemandRecord;
  readonly now: number;
}

export const NO_DEMAND: Demand = { growth: [], idle: [], spurning: [], notes: [] };

const scaledIn = ({ spec }: Fleet): [string, GroupSpec, NonNullable<GroupSpec['autoscale']>][] =>
  Object.entries(spec.groups).flatMap(([name, group]) => (group.autoscale ? [[name, group, group.autoscale]] : []));

function backsOff({ cluster, now }: Outlook, group: string): boolean {
  const failure = cluster.scalingFailures?.[group];
  return failure !== undefined && now < retriesAt(failure);
}

/** `keepsZones` tells whether nodes can go without leaving a volume alone in its zone. */
export function leewayOf(outlook: Outlook, keepsZones: (leaving: readonly NodeRecord[]) => boolean): Leeway {
  const { spec, nodes, last } = outlook;
  const groups = scaledIn(outlook);
  const spare = new Map(
    groups.map(([name, { count }, { min, idleFor }]) => [name, idleFor === 'never' ? 0 : count - min]),
  );
  const removable = inRemovalOrder(
    nodes.filter((node) => spare.get(node.group) && isWanted(spec, node) && node.phase === 'ready'),
  );
  const byName = new Map(removable.map((node) => [node.name, node]));
  const hasLasted = ([, since]: [string, string]): boolean =>
    Date.parse(last?.checkedAt ?? '') - Date.parse(since) >= SPURNED_AFTER_MS;
  return {
    room: new Map(groups.map(([name, { count }, { max }]) => [name, backsOff(outlook, name) ? 0 : max - count])),
    spurned: new Set(
      Object.entries(last?.spurnedSince ?? {})
        .filter(hasLasted)
        .map(([key]) => key),
    ),
    removable: [...byName.keys()],
    wasIdle: new Set(Object.keys(last?.idleSince ?? {})),
    mayGo(names) {
      const leaving = names.flatMap((name) => byName.get(name) ?? []);
      const byGroup = [...Map.groupBy(leaving, ({ group }) => group)];
      return byGroup.every(([group, some]) => some.length <= (spare.get(group) ?? 0)) && keepsZones(leaving);
    },
  };
}

export function demandRecord({ last, now }: Outlook, { idle, spurning, notes }: Demand): DemandRecord {
  const checkedAt = new Date(now).toISOString();
  const isWithin = (milliseconds: number, at = ''): boolean => now - Date.parse(at) < milliseconds;
  const wasIdle = isWithin(LONGEST_GAP_MS, last?.checkedAt) ? last?.idleSince : undefined;
  const spurnedAt = (since: string | undefined): string =>
    since && isWithin(SPURNED_FOR_MS, since) ? since : checkedAt;
  return {
    checkedAt,
    idleSince: Object.fromEntries(idle.map((name) => [name, wasIdle?.[name] ?? checkedAt])),
    spurnedSince: Object.fromEntries(spurning.map((key) => [key, spurnedAt(last?.spurnedSince[key])])),
    notes: notes.slice(0, 50).map((note) => note.slice(0, 1000)),
  };
}

/** Gives the nodes that have been idle for long enough, but only a round's worth, so that growth never waits for long. */
function dueIn(
  { spec, nodes, now }: Outlook,
  name: string,
  idleFor: string,
  { idleSince }: DemandRecord,
): NodeRecord[] {
  const [group, own] = [groupIn(spec, name), nodes.filter((node) => node.group === name)];
  const hasPassed = (at = ''): boolean => now - Date.parse(at) >= millisecondsIn(idleFor);
  // A node that has just been added must not push an older one out.
  if (!own.every(({ launchedAt }) => hasPassed(launchedAt))) return [];
  return inRemovalOrder(own)
    .filter((node) => hasPassed(idleSince[node.name]))
    .slice(0, unavailableLimit(group, group.count));
}

/** Decides how each group changes now. While any grows, none shrinks, as a drain would hold the new nodes up. */
export function decideResizes(outlook: Outlook, { growth }: Demand, record: DemandRecord): Resize[] {
  if (growth.length > 0) return growth.map((one) => resizeOf(outlook, one));
  return scaledIn(outlook).flatMap(([group, , { idleFor }]) => {
    const isHeld = backsOff(outlook, group);
    if (isHeld && !outlook.cluster.scalingFailures?.[group]?.wasAdding) return [];
    const leaving = isHeld ? [] : dueIn(outlook, group, idleFor, record);
    const reason =
      leaving.length > 0
        ? `the work of ${someOf(leaving.map(({ name }) => name))} has fitted elsewhere for ${idleFor}`
        : 'an earlier operation has left its work unfinished';
    const resize = resizeOf(outlook, { group, leaving, reason });
    return resize.remove.length > 0 ? resize : [];
  });
}
