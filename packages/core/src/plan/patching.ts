import { windowAround } from '../model/fields/window.ts';
import type { OperationRecord } from '../model/operations.ts';
import type { ClusterRecord, NodeRecord } from '../model/records.ts';
import type { ClusterSpec } from '../model/spec.ts';
import { isServer } from '../software/registry.ts';
import type { Situation } from './situation.ts';
import { groupIn } from './wanted.ts';
import type { Work } from './work.ts';

export const isToPatch = ({ patch }: NodeRecord, { id }: OperationRecord): boolean => patch?.operation === id;

/**
 * Gives the work of a patch, which also finishes the nodes that an earlier one broke off at. It replaces no node. Those
 * that the last window had no time for come first.
 */
export function patchWork(situation: Situation, all: readonly Work[], operation: OperationRecord, now: number): Work[] {
  const unfinished = all.filter(({ urgent, action }) => urgent && (action === 'update' || action === 'restart'));
  const [names, isOver] = [
    new Set(unfinished.map(({ node }) => node.name)),
    now >= (operation.options?.until ?? Infinity),
  ];
  const due = situation.nodes
    .filter((record) => isToPatch(record, operation) && record.broken === undefined)
    .filter(({ name }) => !isOver || names.has(name))
    .toSorted((a, b) => Number(b.patch?.isLeftOver ?? false) - Number(a.patch?.isLeftOver ?? false))
    .map((record): Work => {
      const server = isServer(groupIn(situation.spec, record.group));
      const urgent = names.delete(record.name);
      return { node: record, record, action: 'restart', reason: 'its updates are due', server, urgent };
    });
  return [...unfinished.filter(({ node }) => names.has(node.name)), ...due];
}

/** Gives the end of the maintenance window, if that is open and the cluster has not been patched in it. */
export function patchDueUntil(cluster: ClusterRecord, spec: ClusterSpec, now: number): number | undefined {
  const window = spec.maintenance === undefined ? undefined : windowAround(spec.maintenance, now);
  const isDone = window && Date.parse(cluster.windowUsedAt ?? '') >= window.start;
  return cluster.paused || isDone ? undefined : window?.end;
}
