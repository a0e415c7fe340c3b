import type { Change } from '../model/change.ts';
import type { OperationRecord } from '../model/operations.ts';
import type { ClusterRecord, NodeRecord } from '../model/records.ts';
import type { GroupSpec } from '../model/spec.ts';
import { suggestion } from '../model/suggestion.ts';
import { isSettled, resizeOf, scaleOf, type Fleet } from '../plan/resizes.ts';
import { inRemovalOrder, sized } from '../plan/sizes.ts';
import { groupIn, isWanted } from '../plan/wanted.ts';
import { volumeZoneGuard } from '../resources/ec2/volume-zones.ts';
import { softwareOn } from '../software/registry.ts';
import { ownerOf } from '../state/cluster-data.ts';
import { HISTORY_DAYS, KEY } from '../state/keys.ts';
import { begin, readLock, rejoin } from '../state/lock.ts';
import { requireConsents, requireProtectionKept } from './consents.ts';
import type { ApiRequest } from './contract.ts';
import type { WriteDeps } from './planning.ts';
import { badRequest, busy, noSuchCluster, notReady, Refusal } from './problems.ts';
import { nameIn, optionsIn } from './request.ts';
import { operationFor, type Started } from './upkeep.ts';

function countIn({ query: { count = '' } }: ApiRequest): number {
  if (/^\d{1,6}$/.test(count)) return Number(count);
  throw badRequest('count is not a number of nodes.', 'Give one, as in ?count=3.');
}

function requireWithinBounds({ spec }: Fleet, name: string, count: number): GroupSpec {
  if (!Object.hasOwn(spec.groups, name))
    throw new Refusal(
      404,
      'GROUP_NOT_FOUND',
      `Cluster ${spec.name} has no such group.`,
      suggestion(name, Object.keys(spec.groups)),
    );
  const group = groupIn(spec, name);
  if (!group.autoscale) {
    const hint = 'Change its count in the file, or put `autoscale` in its place. Then apply.';
    throw new Refusal(422, 'CANNOT_SCALE', `Group ${name} has no \`autoscale\`.`, hint);
  }
  const { min, max } = group.autoscale;
  if (count >= min && count <= max) return group;
  const hint = 'Keep within those bounds, or change `autoscale` in the file and apply.';
  throw new Refusal(422, 'CANNOT_SCALE', `Group ${name} can have ${min} to ${max} nodes, not ${count}.`, hint);
}

/** Takes the first of these nodes that can go together. */
async function chooseLeaving(
  deps: WriteDeps,
  cluster: ClusterRecord,
  fleet: Fleet,
  among: readonly NodeRecord[],
  count: number,
): Promise<NodeRecord[]> {
  if (count <= 0) return [];
  const mayGo = await volumeZoneGuard(deps.ec2, ownerOf(deps.settings, cluster), fleet);
  const leaving: NodeRecord[] = [];
  for (const node of among) if (leaving.length < count && mayGo([...leaving, node])) leaving.push(node);
  if (leaving.length === count) return leaving;
  const title = `The group needs ${among.length - leaving.length} nodes, to keep one in the zone of each CSI volume.`;
  throw new Refusal(422, 'CANNOT_SCALE', title, 'Ask for more nodes, or delete the volumes.');
}

/** A machine with no roles has nothing that would move its data off the root disk. */
const rootDisksLost = ({ spec }: Fleet, group: GroupSpec, leaving: readonly NodeRecord[]): Change[] =>
  (group.disposable || softwareOn(group, spec).length > 0 ? [] : leaving).map(({ name }) => ({
    action: 'remove',
    kind: 'node',
    name,
    reason: 'its group is scaled down',
    losesData: true,
    needs: ['allow-remove'],
  }));

export async function scale(deps: WriteDeps, request: ApiRequest): Started {
  const { store } = deps;
  const [name, group = '', count] = [nameIn(request), request.path.group, countIn(request)];
  const { cluster, running } = await readLock(deps, name);
  if (!cluster) throw noSuchCluster(name);
  if (running?.options?.scale?.resizes.some((one) => one.group === group && one.count === count))
    return rejoin(deps, running);
  if (running) throw busy(running);
  if (!isSettled(cluster.data)) throw notReady(cluster.data);

  const [file, inventory] = await Promise.all([store.spec(cluster.data.specHash), store.inventory(cluster.data.id)]);
  const { nodes, health, demand } = inventory;
  const fleet = { spec: sized(file, nodes), nodes };
  const settings = requireWithinBounds(fleet, group, count);
  const isBusy = ({ name }: NodeRecord): number => Number(!demand?.data.idleSince[name]);
  const members = inRemovalOrder(nodes.filter((node) => node.group === group && isWanted(fleet.spec, node)));
  const idleFirst = members.toSorted((a, b) => isBusy(a) - isBusy(b));
  const leaving = await chooseLeaving(deps, cluster.data, fleet, idleFirst, settings.count - count);
  const lost = rootDisksLost(fleet, settings, leaving);
  await requireProtectionKept(store, cluster.data, file, lost);
  requireConsents(lost, optionsIn(request).consents);

  const zones = Array.from({ length: count - settings.count }, () => undefined);
  const resize = resizeOf(fleet, { group, count, zones, leaving, reason: `${request.caller} has asked for ${count}` });
  const operation = operationFor(deps, request, cluster.data, 'scale', {
    scale: scaleOf([resize], nodes, health?.data),
  });
  if (resize.add.length + resize.remove.length > 0)
    return begin(deps, { operation, before: cluster, after: cluster.data });
  // Another tool may ask for the same size every minute, which should cost no execution.
  const data: OperationRecord = { ...operation, state: 'succeeded', endedAt: operation.startedAt };
  await store.table.write([{ ...KEY.operation(name, data.id), data, keepDays: HISTORY_DAYS }]);
  return data;
}
