import type { ClusterRecord, NodeRecord } from '../model/records.ts';
import type { Resize } from '../model/scaling.ts';
import type { ClusterSpec } from '../model/spec.ts';
import { specHashesOf, withDepartingGroups } from '../plan/situation.ts';
import { sized } from '../plan/sizes.ts';
import type { Store } from './store.ts';

/** The last file that succeeded. Only `apply` carries out another. A cluster that has never been ready has only its latest. */
export const appliedHashOf = ({ appliedSpecHash, specHash }: ClusterRecord): string => appliedSpecHash ?? specHash;

/** Whether the latest apply was cancelled or has failed, or is still running. */
export const isUnfinished = ({ appliedSpecHash, specHash }: ClusterRecord): boolean => appliedSpecHash !== specHash;

/** The last file that all nodes were ready with, by which upkeep goes. Undefined for a cluster that has never served. */
export const workingHashOf = (cluster: ClusterRecord, nodes: readonly NodeRecord[]): string | undefined =>
  cluster.rolledOutSpecHash ?? cluster.appliedSpecHash ?? nodes.find(({ readyWith }) => readyWith)?.readyWith;

/** A node that an unfinished change has reached keeps that change when it is repaired, and no other node gets it. */
export function lastGoodHashOf(cluster: ClusterRecord, { readyWith = '' }: NodeRecord, workingHash: string): string {
  return [cluster.specHash, ...(cluster.failedSpecHashes ?? [])].includes(readyWith) ? readyWith : workingHash;
}

/** A file, with its autoscaled groups at their sizes, and with the groups that it lacks and that still have nodes. */
export async function specWithNodes(
  store: Store,
  cluster: ClusterRecord,
  file: ClusterSpec,
  nodes: readonly NodeRecord[],
  resizes?: readonly Resize[],
): Promise<ClusterSpec> {
  const wanted = sized(file, nodes, resizes);
  const dropped = nodes.filter(({ group }) => !wanted.groups[group]);
  if (dropped.length === 0) return wanted;
  const specs = await store.specs([cluster.appliedSpecHash, ...specHashesOf(dropped)]);
  return withDepartingGroups(wanted, dropped, specs, specs.get(cluster.appliedSpecHash ?? ''));
}

/** The cluster as others should see it: by the file of an apply while that runs, and otherwise by the last that succeeded. */
export async function currentSpec(
  store: Store,
  cluster: ClusterRecord,
  nodes: readonly NodeRecord[],
): Promise<ClusterSpec> {
  const hash = cluster.state === 'updating' ? cluster.specHash : appliedHashOf(cluster);
  return specWithNodes(store, cluster, await store.spec(hash), nodes);
}

/** A record that has no word on protection is protected if either of its files says so. */
export async function isProtected(store: Store, cluster: ClusterRecord): Promise<boolean> {
  if (cluster.protected !== undefined) return cluster.protected;
  const specs = await store.specs([cluster.specHash, cluster.appliedSpecHash]);
  return [...specs.values()].some(({ deletionProtection }) => deletionProtection);
}
