import type { Stored } from '../aws/table.ts';
import type { Failure } from '../errors.ts';
import { HISTORY_DAYS, KEY } from './keys.ts';
import type { ClusterRecord, OperationRecord } from './records.ts';
import type { Store } from './store.ts';

interface Ending {
  readonly cluster: Stored<ClusterRecord>;
  readonly operation: OperationRecord;
  readonly at: string;
  readonly failure?: Failure;
  /** The groups that a successful apply leaves. */
  readonly groups?: readonly string[];
}

function clusterAfter({ cluster, operation, failure, groups }: Ending): ClusterRecord | undefined {
  const { lock, ...unlocked } = cluster.data;
  if (failure) return { ...unlocked, state: 'failed' };
  if (operation.kind === 'delete') return undefined;
  return { ...unlocked, state: 'ready', appliedSpecHash: operation.specHash, groups: groups ?? unlocked.groups };
}

/** Records the result and frees the lock together. False if the cluster's record has changed since it was read. */
export function endOperation(store: Store, ending: Ending): Promise<boolean> {
  const { cluster, operation, at, failure } = ending;
  const ended: OperationRecord = { ...operation, state: failure ? 'failed' : 'succeeded', endedAt: at, failure };
  return store.table.commit([
    { ...KEY.cluster(operation.cluster), data: clusterAfter(ending), ifStamp: cluster.stamp },
    { ...KEY.operation(operation.cluster, operation.id), data: ended, keepDays: HISTORY_DAYS },
  ]);
}
