import type { Cluster } from '../model/cluster.ts';
import type { ClusterRecord } from '../model/records.ts';
import type { Settings } from '../settings.ts';
import { softwareIn } from '../software/registry.ts';
import { clusterData } from './cluster-data.ts';
import { currentSpec } from './current-spec.ts';
import type { Inventory } from './inventory.ts';
import { PARTITION } from './keys.ts';
import type { Store } from './store.ts';

export const allClusters = async (store: Store): Promise<ClusterRecord[]> =>
  (await store.table.list<ClusterRecord>(PARTITION.clusters)).map(({ data }) => data);

/** The clusters that have joined this one, or have it as their primary. */
export const guestsOf = async (store: Store, name: string): Promise<ClusterRecord[]> =>
  (await allClusters(store)).filter(({ joins, state }) => joins?.includes(name) && state !== 'releasing');

/** Lists the guests that must follow a cluster's rotation: all for a new CA, or else those that hold its token. */
export async function guestsToRotate(store: Store, name: string, newCa: boolean): Promise<ClusterRecord[]> {
  const guests = (await guestsOf(store, name)).filter(({ state }) => state !== 'deleting');
  if (newCa) return guests;
  const specs = await Promise.all(guests.map(({ specHash }) => store.spec(specHash)));
  const holds = specs.map((spec) => softwareIn(spec).some(({ joining }) => joining?.holdsTokenOf(spec, name)));
  return guests.filter((_, index) => holds[index]);
}

type Joiner = Pick<ClusterRecord, 'name' | 'joins'>;

/** Whether one has joined the other, or both have joined a third. */
export function arePeers(one: Joiner, other: Joiner): boolean {
  const circle = ({ name, joins = [] }: Joiner): string[] => [name, ...joins];
  return one.name !== other.name && circle(one).some((name) => circle(other).includes(name));
}

/** Another cluster as its own steps see it. Without its lock, it may be read but never written. */
export async function loadPeer(
  { store, settings }: { store: Store; settings: Settings },
  record: ClusterRecord,
): Promise<{ data: Cluster; inventory: Inventory }> {
  const [pins, inventory] = await Promise.all([store.pins(record.id), store.inventory(record.id)]);
  const { nodes } = inventory;
  const spec = await currentSpec(store, record, nodes);
  return { inventory, data: clusterData(settings, record, { spec, pins, nodes }) };
}
