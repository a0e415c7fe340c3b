import { digest } from '../digest.ts';
import { InvalidSpecError } from '../errors.ts';
import type { ApplyOptions, OperationRecord } from '../model/operations.ts';
import type { ClusterRecord } from '../model/records.ts';
import type { ClusterSpec } from '../model/spec.ts';
import { meanTheSame } from '../plan/edits.ts';
import { appliedHashOf, isProtected, isUnfinished } from '../state/current-spec.ts';
import { HISTORY_DAYS, KEY } from '../state/keys.ts';
import type { Store } from '../state/store.ts';
import type { Stored } from '../state/table.ts';
import { makePlan, type Plan, type WriteDeps } from './planning.ts';

/*
 * Only an apply that succeeds lifts protection, and a cluster that has lost its quorum, say, can have none. So that it
 * can still be deleted, an apply whose one edit is `deletionProtection: false` then does that alone.
 */

type ApplyPlan = Omit<Plan, 'situation'> & Partial<Pick<Plan, 'situation'>> & { readonly onlyUnprotects?: boolean };

async function onlyUnprotects(store: Store, cluster: ClusterRecord, wanted: ClusterSpec): Promise<boolean> {
  if (wanted.deletionProtection || !(await isProtected(store, cluster))) return false;
  return meanTheSame({ ...(await store.spec(appliedHashOf(cluster))), deletionProtection: false }, wanted);
}

async function isKnownToFail(store: Store, cluster: ClusterRecord, wanted: ClusterSpec): Promise<boolean> {
  if (cluster.state !== 'failed') return false;
  if (!cluster.appliedSpecHash) return true;
  const last = (await store.operation(cluster.name, cluster.lastOperation))?.data;
  return last?.specHash === digest(wanted) && last.failure !== undefined && last.failure.code !== 'CANCELLED';
}

function unprotectingPlan({ name, id, revision }: ClusterRecord, wanted: ClusterSpec): ApplyPlan {
  const reason = 'deletionProtection is lifted and nothing else is done, as the cluster cannot be made ready';
  const changes = [{ action: 'update', kind: 'cluster', name, reason } as const];
  return {
    id: digest(id, revision, wanted, changes).slice(0, 32),
    changes,
    guards: [],
    clusterId: id,
    onlyUnprotects: true,
  };
}

/** The plan of an apply. */
export async function planApply(
  deps: WriteDeps,
  wanted: ClusterSpec,
  cluster: ClusterRecord | undefined,
  options: ApplyOptions & { readonly priced?: boolean },
): Promise<ApplyPlan> {
  const plan = (): Promise<Plan> => makePlan(deps, wanted, cluster, options);
  if (!cluster || options.replace || !(await onlyUnprotects(deps.store, cluster, wanted))) return plan();
  if (await isKnownToFail(deps.store, cluster, wanted)) return unprotectingPlan(cluster, wanted);
  return plan().catch((error: unknown) => {
    if (error instanceof InvalidSpecError) return unprotectingPlan(cluster, wanted);
    throw error;
  });
}

/** Carries out such a plan, which needs no execution. Undefined if another request changed the cluster first. */
export async function unprotect(
  store: Store,
  { data: cluster, stamp }: Stored<ClusterRecord>,
  started: OperationRecord,
): Promise<OperationRecord | undefined> {
  const { name, appliedSpecHash, revision } = cluster;
  const operation: OperationRecord = { ...started, state: 'succeeded', endedAt: started.startedAt };
  const data: ClusterRecord = {
    ...cluster,
    protected: false,
    revision: revision + 1,
    specHash: appliedSpecHash && isUnfinished(cluster) ? cluster.specHash : started.specHash,
    appliedSpecHash: appliedSpecHash && started.specHash,
  };
  const committed = await store.table.commit([
    { ...KEY.cluster(name), data, ifStamp: stamp },
    { ...KEY.operation(name, operation.id), data: operation, keepDays: HISTORY_DAYS },
  ]);
  return committed ? operation : undefined;
}
