import { same } from '../digest.ts';
import { SCHEDULER } from '../model/operations.ts';
import type { ClusterRecord } from '../model/records.ts';
import { RETRY_MS } from '../plan/maintenance.ts';
import { isSettled, isWhole, listBackups, type BackupRecord } from '../state/backups/catalog.ts';
import { HISTORY_DAYS, KEY } from '../state/keys.ts';
import { currentState, type StateDeps } from '../state/liveness.ts';
import { newOperation, rejoin } from '../state/lock.ts';

/** One copy runs at a time. A backup is copied again after a failure, or when the file names another destination. */
async function isDue(deps: StateDeps, own: readonly BackupRecord[], newest: BackupRecord, target: object) {
  const { store, clock } = deps;
  const tried = own.findLast(({ copiedBy }) => copiedBy);
  const stored = tried?.copiedBy && (await store.operation(tried.cluster, tried.copiedBy));
  if (!stored) return true;
  const { state, specHash, startedAt, endedAt = startedAt } = await currentState(deps, stored.data);
  if (state === 'running') return false;
  if (tried !== newest || !same((await store.spec(specHash)).backups.copyTo, target)) return true;
  return state === 'failed' && clock.now() - Date.parse(endedAt) >= RETRY_MS;
}

/** Starts the copy of a cluster's newest whole backup. It takes no lock, as EBS may need hours for it. */
export async function startCopy(deps: StateDeps, cluster: ClusterRecord): Promise<void> {
  const { store, clock } = deps;
  const specHash = cluster.rolledOutSpecHash ?? cluster.appliedSpecHash;
  const target =
    specHash && !['deleting', 'releasing'].includes(cluster.state) && (await store.spec(specHash)).backups.copyTo;
  if (!target) return;
  const own = (await listBackups(store, cluster.name)).filter(({ clusterId }) => clusterId === cluster.id);
  const newest = own.findLast((backup) => isWhole(backup) && isSettled(backup));
  if (!newest || !(await isDue(deps, own, newest, target))) return;

  const key = KEY.backup(cluster.name, newest.id);
  const stored = await store.table.get<BackupRecord>(key);
  if (!stored || !same(stored.data, newest)) return;
  const operation = newOperation(clock, {
    ...{ cluster: cluster.name, kind: 'copy', specHash, deleteVolumes: false },
    ...{ caller: SCHEDULER, options: { backup: newest.id } },
  });
  const isFirst = await store.table.commit([
    { ...key, data: { ...newest, copiedBy: operation.id }, ifStamp: stored.stamp },
    { ...KEY.operation(cluster.name, operation.id), data: operation, keepDays: HISTORY_DAYS },
  ]);
  if (isFirst) await rejoin(deps, operation);
}
