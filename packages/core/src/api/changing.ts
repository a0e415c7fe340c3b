import { randomUUID } from 'node:crypto';
import type { GuardedWrite } from '../aws/table.ts';
import { digest, same } from '../digest.ts';
import { InvalidSpecError, type Problem } from '../errors.ts';
import { planChanges, type Recorded } from '../plan/plan.ts';
import type { Settings } from '../settings.ts';
import type { ClusterSpec } from '../spec/cluster.ts';
import { ownerOf } from '../state/cluster-data.ts';
import type { ClusterRecord, OperationRecord } from '../state/records.ts';
import type { ResolvePlacements } from '../placement/account-resolver.ts';
import type { ApiRequest, PlanView } from './contract.ts';
import type { StateDeps } from './liveness.ts';
import { begin, busy, newOperation, readLock, rejoin, untilDecided, type Lock } from './locking.ts';
import { checkNodeNames } from './node-names.ts';
import { noSuchCluster, Refusal } from './problems.ts';
import { flagIn, nameIn, specIn, type Api } from './request.ts';

export interface WriteDeps extends StateDeps {
  readonly settings: Settings;
  readonly resolvePlacements: ResolvePlacements;
}

async function recordsOf({ store }: WriteDeps, cluster: ClusterRecord): Promise<Recorded> {
  const inventory = await store.inventory(cluster.id);
  const hashes = [cluster.specHash, cluster.appliedSpecHash, ...inventory.nodes.map((node) => node.launchedWith)];
  return { cluster, inventory, specs: await store.specs(hashes) };
}

async function accountProblems(
  deps: WriteDeps,
  spec: ClusterSpec,
  cluster?: ClusterRecord,
): Promise<readonly Problem[]> {
  const known = cluster && {
    previous: (await deps.store.pins(cluster.id)).placements,
    owner: ownerOf(deps.settings, cluster),
  };
  try {
    await deps.resolvePlacements(spec, known ?? {});
    return [];
  } catch (error) {
    if (error instanceof InvalidSpecError) return error.problems;
    throw error;
  }
}

/** The one planner behind `plan` and `apply`. It changes nothing. */
async function plan(
  deps: WriteDeps,
  spec: ClusterSpec,
  cluster?: ClusterRecord,
): Promise<PlanView & { guard: GuardedWrite }> {
  const [names, inAccount, recorded] = await Promise.all([
    checkNodeNames(deps.store, spec),
    accountProblems(deps, spec, cluster),
    cluster && recordsOf(deps, cluster),
  ]);
  const problems = [...names.problems, ...inAccount];
  if (problems.length > 0) throw new InvalidSpecError(problems);
  const changes = planChanges(spec, recorded);
  return { id: digest(cluster?.id, cluster?.revision, spec, changes).slice(0, 32), changes, guard: names.guard };
}

const isApplying = async ({ store }: WriteDeps, operation: OperationRecord, spec: ClusterSpec): Promise<boolean> =>
  operation.kind === 'apply' && same(await store.spec(operation.specHash), spec);

async function apply(
  deps: WriteDeps,
  request: ApiRequest,
  spec: ClusterSpec,
  lock: Lock,
): Promise<OperationRecord | undefined> {
  const { cluster, running } = lock;
  if (running) {
    if (await isApplying(deps, running, spec)) return rejoin(deps, running);
    throw busy(running);
  }
  const { id, guard } = await plan(deps, spec, cluster?.data);
  if (request.query.plan !== undefined && request.query.plan !== id) {
    throw new Refusal(409, 'PLAN_OUTDATED', 'The cluster or the file has changed since that plan.', 'Plan again.');
  }
  await deps.store.saveSpec(spec);
  const [name, specHash] = [spec.name, digest(spec)];
  const operation = newOperation(deps.clock, {
    cluster: name,
    kind: 'apply',
    specHash,
    deleteVolumes: false,
    caller: request.caller,
  });
  const known = cluster?.data ?? { name, id: randomUUID(), createdAt: operation.startedAt, groups: [] };
  const state = cluster?.data.appliedSpecHash ? 'updating' : 'creating';
  // Until the apply has succeeded, the nodes of a group that the file has dropped may still exist.
  const groups = [...new Set([...known.groups, ...Object.keys(spec.groups)])];
  return begin(deps, { operation, before: cluster, after: { ...known, state, specHash, groups }, guards: [guard] });
}

async function create(deps: WriteDeps, request: ApiRequest, spec: ClusterSpec): Promise<OperationRecord | undefined> {
  const lock = await readLock(deps, spec.name);
  if (!lock.cluster) return apply(deps, request, spec, lock);
  const { revision, lastOperation } = lock.cluster.data;
  const creation = revision === 1 ? (await deps.store.operation(spec.name, lastOperation))?.data : undefined;
  if (creation && (await isApplying(deps, creation, spec))) return lock.running ? rejoin(deps, creation) : creation;
  throw new Refusal(
    409,
    'CLUSTER_EXISTS',
    `A cluster named ${spec.name} exists.`,
    'Choose another name, or apply to it.',
  );
}

async function remove(deps: WriteDeps, request: ApiRequest): Promise<OperationRecord | undefined> {
  const [name, deleteVolumes] = [nameIn(request), flagIn(request, 'deleteVolumes')];
  const { cluster, running } = await readLock(deps, name);
  if (!cluster) throw noSuchCluster(name);
  if (running?.kind === 'delete' && running.deleteVolumes === deleteVolumes) return rejoin(deps, running);
  if (running) throw busy(running);
  const { specHash } = cluster.data;
  const operation = newOperation(deps.clock, {
    cluster: name,
    kind: 'delete',
    specHash,
    deleteVolumes,
    caller: request.caller,
  });
  return begin(deps, { operation, before: cluster, after: { ...cluster.data, state: 'deleting' } });
}

export function changingRoutes(deps: WriteDeps): Api<'write'> {
  return {
    async 'POST /v1/clusters'(request) {
      const spec = specIn(request);
      return { status: 202, body: await untilDecided(() => create(deps, request, spec)) };
    },
    async 'PUT /v1/clusters/{name}'(request) {
      const spec = specIn(request);
      const body = await untilDecided(async () => apply(deps, request, spec, await readLock(deps, spec.name)));
      return { status: 202, body };
    },
    async 'POST /v1/clusters/{name}/plan'(request) {
      const spec = specIn(request);
      const { id, changes } = await plan(deps, spec, (await deps.store.cluster(spec.name))?.data);
      return { status: 200, body: { id, changes } satisfies PlanView };
    },
    async 'DELETE /v1/clusters/{name}'(request) {
      return { status: 202, body: await untilDecided(() => remove(deps, request)) };
    },
  };
}
