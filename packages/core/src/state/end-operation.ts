import type { Failure } from '../errors.ts';
import { isMaintenance, type OperationRecord } from '../model/operations.ts';
import type { ClusterRecord } from '../model/records.ts';
import { takesNoLock } from '../operation-kinds.ts';
import { isUnfinished } from './current-spec.ts';
import { HISTORY_DAYS, KEY } from './keys.ts';
import type { Store } from './store.ts';
import type { Stored } from './table.ts';

interface Ending {
  readonly cluster: Stored<ClusterRecord>;
  readonly operation: OperationRecord;
  readonly at: string;
  readonly failure?: Failure;
  /** The groups that a successful apply leaves. */
  readonly groups?: readonly string[];
  /** Whether the operation's file has `deletionProtection`. */
  readonly protects?: boolean;
  readonly autoscales?: boolean;
  /** Set if the operation has got through all its phases, with what it had to leave as it was. */
  readonly finished?: { readonly health?: ClusterRecord['health'] };
}

/** An operation marks the cluster before it disturbs it, so one that fails earlier leaves it as it was. */
export const stateAfterFailure = ({ state }: ClusterRecord): ClusterRecord['state'] =>
  state === 'ready' || state === 'degraded' || state === 'releasing' ? state : 'failed';

/** Remembers how far a failed apply has come, so that upkeep can go by what the nodes run. */
function afterFailedApply(
  { failedSpecHashes = [] }: ClusterRecord,
  specHash: string,
  { step }: Failure,
): Partial<ClusterRecord> {
  if (step === 'Run workloads') return { rolledOutSpecHash: specHash, failedSpecHashes: undefined };
  return { failedSpecHashes: [...new Set([...failedSpecHashes, specHash])].slice(-50) };
}

/** A failure holds back the group of the node that it names, or else each group that was to change. */
function afterScaling(
  { name, scalingFailures }: ClusterRecord,
  { operation, failure, at }: Ending,
): ClusterRecord['scalingFailures'] {
  const after = new Map(Object.entries(scalingFailures ?? {}));
  const resizes = operation.options?.scale?.resizes ?? [];
  const named = resizes.filter(({ group }) => failure?.node?.replace(/-\d+$/, '') === `${name}-${group}`);
  for (const resize of resizes) {
    const [{ group }, wasAdding] = [resize, resize.add.length > 0];
    const last = after.get(group);
    if (failure && (named.length === 0 || named.includes(resize))) {
      const message = `${failure.code}: ${failure.message.slice(0, 500)}`;
      after.set(group, { at, times: (last?.times ?? 0) + 1, wasAdding, message });
    } else if (wasAdding || !last?.wasAdding) after.delete(group);
  }
  return after.size > 0 ? Object.fromEntries(after) : undefined;
}

function clusterAfter(ending: Ending): ClusterRecord | undefined {
  const { cluster, operation, failure, groups, protects, finished, at } = ending;
  const { lock, ...unlocked } = cluster.data;
  const { kind, specHash, options, startedAt } = operation;
  if (isMaintenance(kind)) {
    const failedChores = {
      ...unlocked.failedChores,
      [kind]: failure && { at, message: failure.message.slice(0, 500), cancelled: failure.code === 'CANCELLED' },
    };
    return { ...unlocked, failedChores, ...(kind === 'backup' && !failure && { backedUpAt: startedAt }) };
  }
  if (kind === 'scale') return { ...unlocked, scalingFailures: afterScaling(unlocked, ending) };
  const isApply = kind === 'apply' && !options?.replace;
  if (failure && !finished)
    return {
      ...unlocked,
      state: stateAfterFailure(unlocked),
      ...(isApply && afterFailedApply(unlocked, specHash, failure)),
    };
  const health = finished?.health;
  // A repair carries out no file, so it leaves an unfinished change as it is.
  if (kind === 'repair')
    return { ...unlocked, health, state: unlocked.state === 'failed' ? 'failed' : health ? 'degraded' : 'ready' };
  if (kind === 'delete' || kind === 'release') return undefined;
  if (options?.volume) {
    const working = unlocked.health ? 'degraded' : 'ready';
    return { ...unlocked, state: options.volume.wasReady ? working : 'failed' };
  }
  // A replacement or a recovery has gone by an earlier file, so the change that was broken off is as unfinished as before.
  if (options?.replace && isUnfinished(unlocked)) return unlocked;
  if (kind === 'recover' && isUnfinished(unlocked)) return { ...unlocked, state: 'failed', health: undefined };
  const state = health ? 'degraded' : 'ready';
  const applied = { specHash, appliedSpecHash: specHash, groups: groups ?? unlocked.groups };
  const protection = isApply ? protects : unlocked.protected;
  return {
    ...unlocked,
    state,
    health,
    ...applied,
    rolledOutSpecHash: undefined,
    failedSpecHashes: undefined,
    autoscales: ending.autoscales || undefined,
    scalingFailures: isApply ? undefined : unlocked.scalingFailures,
    protected: protection,
  };
}

/** Records the result and frees the lock together. False if the cluster's record has changed since it was read. */
export function endOperation(store: Store, ending: Ending): Promise<boolean> {
  const { cluster, operation, at, failure } = ending;
  const ended: OperationRecord = { ...operation, state: failure ? 'failed' : 'succeeded', endedAt: at, failure };
  return store.table.commit([
    ...(takesNoLock(operation.kind)
      ? []
      : [{ ...KEY.cluster(operation.cluster), data: clusterAfter(ending), ifStamp: cluster.stamp }]),
    { ...KEY.operation(operation.cluster, operation.id), data: ended, keepDays: HISTORY_DAYS },
  ]);
}
