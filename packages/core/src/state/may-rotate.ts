import type { ClusterRecord } from '../model/records.ts';
import { isUnfinished } from './current-spec.ts';
import type { Store } from './store.ts';

/** Locking someone out must not wait for a sick node, and a rotation that has broken off can be run again. */
export async function mayRotate(store: Store, cluster: ClusterRecord): Promise<boolean> {
  const { name, state, lastOperation, restoring, replacingCa, guestsDue } = cluster;
  if (state === 'ready' || state === 'degraded') return true;
  if (state !== 'failed' || isUnfinished(cluster) || restoring) return false;
  return Boolean(replacingCa ?? guestsDue) || (await store.operation(name, lastOperation))?.data.kind === 'rotate';
}
