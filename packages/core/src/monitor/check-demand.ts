import { SCHEDULER } from '../model/operations.ts';
import type { ClusterRecord } from '../model/records.ts';
import { decideResizes, demandRecord, leewayOf, type Outlook } from '../plan/autoscale.ts';
import { isSettled, scaleOf } from '../plan/resizes.ts';
import { sized } from '../plan/sizes.ts';
import { volumeZoneGuard } from '../resources/ec2/volume-zones.ts';
import { clusterData, ownerOf } from '../state/cluster-data.ts';
import { KEY } from '../state/keys.ts';
import { begin, newOperation, readLock } from '../state/lock.ts';
import type { Stored } from '../state/table.ts';
import { askDemand } from './ask-demand.ts';
import { checkCluster, type CheckDeps } from './check.ts';

/** The scheduled check skips a busy cluster, so a long row of removals must let it in between. */
const CHECK_OVERDUE_MS = 15 * 60_000;

async function scaleToDemand(deps: CheckDeps, before: Stored<ClusterRecord>): Promise<void> {
  const [{ store, settings, clock }, cluster] = [deps, before.data];
  const [file, pins, inventory] = await Promise.all([
    store.spec(cluster.specHash),
    store.pins(cluster.id),
    store.inventory(cluster.id),
  ]);
  const { nodes, health, demand: last } = inventory;
  const outlook: Outlook = { cluster, spec: sized(file, nodes), nodes, last: last?.data, now: clock.now() };
  const leeway = leewayOf(outlook, await volumeZoneGuard(deps.ec2, ownerOf(settings, cluster), outlook));
  const data = clusterData(settings, cluster, { spec: outlook.spec, pins, nodes });
  const demand = await askDemand(deps, cluster, { data, inventory }, leeway);

  const record = demandRecord(outlook, demand);
  const resizes = decideResizes(outlook, demand, record);
  const guards = [{ ...KEY.demand(cluster.id), data: record, ifStamp: last?.stamp ?? null }];
  if (resizes.length === 0) {
    // A cluster that has been deleted meanwhile must get no record.
    if ((await store.cluster(cluster.name))?.stamp === before.stamp) await store.table.commit(guards);
    return;
  }
  const isOverdue = outlook.now - Date.parse(health?.data.checkedAt ?? '') > CHECK_OVERDUE_MS;
  if (isOverdue && demand.growth.length === 0) return checkCluster(deps, cluster.name);
  const options = { scale: scaleOf(resizes, nodes, health?.data) };
  const request = { cluster: cluster.name, specHash: cluster.specHash, deleteVolumes: false, caller: SCHEDULER };
  const operation = newOperation(clock, { ...request, kind: 'scale', options });
  await begin(deps, { operation, before, after: cluster, guards });
}

/** Starts the scaling that a cluster's jobs call for. A busy cluster waits for the next check. */
export async function checkDemand(deps: CheckDeps, name: string): Promise<void> {
  const { cluster, running } = await readLock(deps, name);
  if (cluster && !running && !cluster.data.paused && isSettled(cluster.data)) await scaleToDemand(deps, cluster);
}
