import type { ReleasedCluster } from '../model/release.ts';
import { PARTITION } from './keys.ts';
import type { Store } from './store.ts';

/** Lists the clusters that have been given up, or those of one name. */
export async function releasedClusters(store: Store, name?: string): Promise<ReleasedCluster[]> {
  const items = await store.table.list<ReleasedCluster>(PARTITION.released, { prefix: name && `${name}#` });
  return items.map(({ data }) => data);
}
