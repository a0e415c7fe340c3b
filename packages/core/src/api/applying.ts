import { digest, same } from '../digest.ts';
import type { ApplyOptions, OperationRecord } from '../model/operations.ts';
import { autoscales, type ClusterSpec } from '../model/spec.ts';
import { RENEWAL_REVISION } from '../plan/renewal.ts';
import { isProtected, isUnfinished } from '../state/current-spec.ts';
import { begin, newOperation, rejoin, type Lock } from '../state/lock.ts';
import { requireConsents } from './consents.ts';
import { namesJoinedBy } from './joins.ts';
import type { WriteDeps } from './planning.ts';
import { busy, Refusal } from './problems.ts';
import { planApply, unprotect } from './unprotecting.ts';

export interface ApplyRequest {
  readonly spec: ClusterSpec;
  readonly caller: string;
  readonly options: ApplyOptions;
  /** The id of a plan that must still hold. */
  readonly plan?: string;
}

export const isSameApply = async (
  { store }: WriteDeps,
  operation: OperationRecord,
  request: ApplyRequest,
): Promise<boolean> =>
  operation.kind === 'apply' &&
  same(operation.options ?? {}, request.options) &&
  same(await store.spec(operation.specHash), request.spec);

/** Plans, and starts the operation. Undefined if another request changed the cluster first. */
export async function startApply(
  deps: WriteDeps,
  request: ApplyRequest,
  lock: Lock,
): Promise<OperationRecord | undefined> {
  const { spec, caller, options } = request;
  const { cluster, running } = lock;
  if (running) {
    if (await isSameApply(deps, running, request)) return rejoin(deps, running);
    throw busy(running);
  }
  const plan = await planApply(deps, spec, cluster?.data, options);
  if (request.plan !== undefined && request.plan !== plan.id) {
    throw new Refusal(409, 'PLAN_OUTDATED', 'The cluster or the file has changed since that plan.', 'Plan again.');
  }
  requireConsents(plan.changes, options.consents);

  await deps.store.saveSpec(spec);
  const { name } = spec;
  // A stored spec gains the fields that were added since, and with them another digest.
  const specHash = (options.replace && cluster?.data.appliedSpecHash) ?? digest(spec);
  const operation = newOperation(deps.clock, {
    cluster: name,
    kind: 'apply',
    specHash,
    deleteVolumes: false,
    caller,
    options,
  });
  if (cluster && plan.onlyUnprotects) return unprotect(deps.store, cluster, operation);
  if (cluster && options.replace) {
    const state = isUnfinished(cluster.data) ? 'failed' : 'updating';
    return begin(deps, { operation, before: cluster, after: { ...cluster.data, state }, guards: plan.guards });
  }
  const protects = spec.deletionProtection || (cluster !== undefined && (await isProtected(deps.store, cluster.data)));
  const known = cluster?.data ?? {
    name,
    id: plan.clusterId,
    createdAt: operation.startedAt,
    groups: [],
    renewalRevision: RENEWAL_REVISION,
  };
  const state = cluster?.data.appliedSpecHash ? 'updating' : 'creating';
  // Until the apply has succeeded, the nodes of a group that the file has dropped may still exist.
  const groups = [...new Set([...known.groups, ...Object.keys(spec.groups)])];
  return begin(deps, {
    operation,
    before: cluster,
    after: {
      ...known,
      state,
      specHash,
      groups,
      protected: protects,
      joins: namesJoinedBy(spec),
      autoscales: autoscales(spec) || undefined,
    },
    guards: plan.guards,
  });
}
