import { randomBytes } from 'node:crypto';
import { timestamp, type Clock } from '../clock.ts';
import { DroverError, required, TransientError } from '../errors.ts';
import { isMaintenance, type OperationRecord } from '../model/operations.ts';
import type { ClusterRecord } from '../model/records.ts';
import { endOperation } from './end-operation.ts';
import { HISTORY_DAYS, KEY } from './keys.ts';
import { interruptionOf, type StateDeps } from './liveness.ts';
import type { GuardedWrite, Stored } from './table.ts';

export interface Lock {
  readonly cluster?: Stored<ClusterRecord>;
  /** The operation that holds it. */
  readonly running?: OperationRecord;
}

/** Reads a cluster, first freeing its lock if a dead execution holds it. */
export async function readLock(deps: StateDeps, name: string): Promise<Lock> {
  const cluster = await deps.store.cluster(name);
  if (!cluster?.data.lock) return { cluster };
  const operation = required(await deps.store.operation(name, cluster.data.lock), 'the locking operation').data;
  const failure = await interruptionOf(deps, operation);
  if (operation.state === 'running' && !failure) return { cluster, running: operation };
  if (failure) {
    const stoppedAt = await deps.executions.stoppedAt(operation);
    const data = { ...cluster.data, cutOffAt: stoppedAt ?? cluster.data.cutOffAt };
    await endOperation(deps.store, {
      cluster: { ...cluster, data },
      operation,
      failure,
      at: timestamp(deps.clock),
    });
  }
  return readLock(deps, name);
}

type Request = Pick<OperationRecord, 'cluster' | 'kind' | 'specHash' | 'deleteVolumes' | 'caller' | 'options'>;

export function newOperation(clock: Clock, request: Request): OperationRecord {
  const startedAt = timestamp(clock);
  const id = `${startedAt.replace(/\D/g, '')}-${randomBytes(4).toString('hex')}`;
  return { ...request, id, state: 'running', startedAt };
}

interface Start {
  readonly operation: OperationRecord;
  readonly before: Stored<ClusterRecord> | undefined;
  readonly after: Omit<ClusterRecord, 'lock' | 'lastOperation' | 'revision'>;
  readonly guards?: readonly GuardedWrite[];
}

/** Takes the lock and starts the execution. Undefined if another request changed something first. */
export async function begin(deps: StateDeps, start: Start): Promise<OperationRecord | undefined> {
  const { operation, before, after, guards = [] } = start;
  if (before?.data.state === 'releasing' && operation.kind !== 'release') {
    const [message, hint] = [
      `Cluster ${after.name} has been given up.`,
      `Finish that with \`drover release ${after.name}\`.`,
    ];
    throw new DroverError({ code: 'CLUSTER_RELEASED', message, hint });
  }
  const next = { revision: (before?.data.revision ?? 0) + 1, lastOperation: operation.id };
  // Scaling outdates a plan only if it alters the plan's changes, and a release changes nothing until it is confirmed.
  const isAside = isMaintenance(operation.kind) || ['scale', 'release'].includes(operation.kind);
  const { revision, lastOperation } = before && isAside ? before.data : next;
  const data: ClusterRecord = { ...after, revision, lock: operation.id, lastOperation };
  const locked = await deps.store.table.commit([
    { ...KEY.cluster(after.name), data, ifStamp: before?.stamp ?? null },
    { ...KEY.operation(after.name, operation.id), data: operation, keepDays: HISTORY_DAYS },
    ...guards,
  ]);
  return locked ? rejoin(deps, operation) : undefined;
}

/** Starts an operation of a kind that `takesNoLock`. */
export async function beginUnlocked(deps: StateDeps, data: OperationRecord): Promise<OperationRecord> {
  await deps.store.table.write([{ ...KEY.operation(data.cluster, data.id), data, keepDays: HISTORY_DAYS }]);
  return rejoin(deps, data);
}

/** For a repeated request: the first may have died before it started the execution. */
export async function rejoin(deps: StateDeps, operation: OperationRecord): Promise<OperationRecord> {
  await deps.executions.start(operation);
  return operation;
}

/** Decides again from the start whenever another request got there first. */
export async function retryOnConflict<T>(attempt: () => Promise<T | undefined>): Promise<T> {
  for (let round = 0; round < 5; round++) {
    const result = await attempt();
    if (result !== undefined) return result;
  }
  throw new TransientError('Other requests keep changing this cluster.');
}
