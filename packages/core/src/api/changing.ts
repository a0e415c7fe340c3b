import { TransientError } from '../errors.ts';
import type { OperationRecord } from '../model/operations.ts';
import { UNPROTECT_FIRST } from '../plan/consents.ts';
import { sized } from '../plan/sizes.ts';
import { isWanted } from '../plan/wanted.ts';
import { appliedHashOf, isProtected } from '../state/current-spec.ts';
import { HISTORY_DAYS, KEY } from '../state/keys.ts';
import { begin, newOperation, readLock, rejoin, retryOnConflict } from '../state/lock.ts';
import { isSameApply, startApply, type ApplyRequest } from './applying.ts';
import { summaryOf } from './cluster-view.ts';
import { withCompanyTags } from './company-tags.ts';
import type { ApiRequest, ApiResponse } from './contract.ts';
import { importCopy, restoringCopy, type ImportDeps } from './importing.ts';
import { requireNoGuests } from './joins.ts';
import { deleteKeptVolume, type KeptVolumeDeps } from './kept-volumes.ts';
import type { WriteDeps } from './planning.ts';
import { requireFileWithinPrefix } from './prefix.ts';
import { busy, noSuchCluster, noSuchNode, Refusal } from './problems.ts';
import { showProposal, startProposal } from './proposal.ts';
import { recovering } from './recovering.ts';
import { release } from './releasing.ts';
import { flagIn, nameIn, optionsIn, specIn, type Api, type PlainApi } from './request.ts';
import { restoring } from './restoring.ts';
import { scale } from './scaling.ts';
import { issueTokens, listTokens, revokeTokens } from './tokens.ts';
import { reviewPlan } from './reviewing.ts';
import { backUp, diagnose, patch, rotate, setPaused } from './upkeep.ts';

function applyRequest({ settings }: WriteDeps, request: ApiRequest): ApplyRequest {
  const given = specIn(request);
  requireFileWithinPrefix(request, given);
  const spec = withCompanyTags(settings, given);
  return { spec, caller: request.caller, options: optionsIn(request), plan: request.query.plan };
}

async function create(deps: WriteDeps, request: ApplyRequest): Promise<OperationRecord | undefined> {
  const { name } = request.spec;
  const lock = await readLock(deps, name);
  if (!lock.cluster) return startApply(deps, request, lock);
  const { revision, lastOperation } = lock.cluster.data;
  const creation = revision === 1 ? (await deps.store.operation(name, lastOperation))?.data : undefined;
  if (creation && (await isSameApply(deps, creation, request))) return lock.running ? rejoin(deps, creation) : creation;
  throw new Refusal(409, 'CLUSTER_EXISTS', `A cluster named ${name} exists.`, 'Choose another name, or apply to it.');
}

async function remove(deps: WriteDeps, request: ApiRequest): Promise<OperationRecord | undefined> {
  const [name, deleteVolumes] = [nameIn(request), flagIn(request, 'deleteVolumes')];
  const { cluster, running } = await readLock(deps, name);
  if (!cluster) throw noSuchCluster(name);
  if (running?.kind === 'delete' && running.deleteVolumes === deleteVolumes) return rejoin(deps, running);
  if (running) throw busy(running);
  // The latest file tells of all that may exist. What is kept goes by the last that succeeded as well.
  const { specHash } = cluster.data;
  if (await isProtected(deps.store, cluster.data)) {
    throw new Refusal(409, 'DELETION_PROTECTED', `Cluster ${name} is protected from deletion.`, UNPROTECT_FIRST);
  }
  const guards = [await requireNoGuests(deps.store, name)];
  const operation = newOperation(deps.clock, {
    cluster: name,
    kind: 'delete',
    specHash,
    deleteVolumes,
    caller: request.caller,
  });
  return begin(deps, { operation, before: cluster, after: { ...cluster.data, state: 'deleting' }, guards });
}

/** An apply of the last file that succeeded, in which one node counts as outdated. */
async function replace(deps: WriteDeps, request: ApiRequest): Promise<OperationRecord | undefined> {
  const [name, node = ''] = [nameIn(request), request.path.node];
  const lock = await readLock(deps, name);
  if (!lock.cluster) throw noSuchCluster(name);
  const { id, appliedSpecHash } = lock.cluster.data;
  const inventory = await deps.store.inventory(id);
  if (!inventory.has(node)) throw noSuchNode(name);
  const spec = appliedSpecHash === undefined ? undefined : await deps.store.spec(appliedSpecHash);
  if (!spec || !isWanted(sized(spec, inventory.nodes), inventory.node(node))) {
    const hint = 'Terminate its instance if that is stuck, and apply the file.';
    throw new Refusal(409, 'CLUSTER_NOT_READY', `${node} is in no file that has succeeded.`, hint);
  }
  return startApply(deps, { spec, caller: request.caller, options: { ...optionsIn(request), replace: node } }, lock);
}

async function cancel(deps: WriteDeps, request: ApiRequest): Promise<OperationRecord | undefined> {
  const name = nameIn(request);
  const { cluster, running } = await readLock(deps, name);
  if (!cluster) throw noSuchCluster(name);
  if (!running)
    throw new Refusal(409, 'NO_OPERATION', `No operation is running on ${name}.`, 'There is nothing to cancel.');
  const stored = await deps.store.operation(name, running.id);
  if (stored?.data.state !== 'running') throw new TransientError('The operation is just ending.');
  const data: OperationRecord = {
    ...stored.data,
    cancel: flagIn(request, 'now') ? 'now' : (stored.data.cancel ?? 'safely'),
    cancelledBy: request.caller,
  };
  const write = { ...KEY.operation(name, running.id), data, keepDays: HISTORY_DAYS, ifStamp: stored.stamp };
  return (await deps.store.table.commit([write])) ? data : undefined;
}

const accepted = async (start: () => Promise<OperationRecord | undefined>): Promise<ApiResponse> => ({
  status: 202,
  body: await retryOnConflict(start),
});

export function changingRoutes(deps: ImportDeps & KeptVolumeDeps): Api<'write'> {
  const restorer = (request: ApiRequest, starts: boolean) =>
    flagIn(request, 'copy') ? restoringCopy(deps, starts) : restoring;
  const routes: PlainApi<'write'> = {
    async 'POST /v1/clusters'(request) {
      const wish = applyRequest(deps, request);
      return accepted(() => create(deps, wish));
    },
    async 'PUT /v1/clusters/{name}'(request) {
      const wish = applyRequest(deps, request);
      return accepted(async () => startApply(deps, wish, await readLock(deps, wish.spec.name)));
    },
    async 'POST /v1/clusters/{name}/plan'(request) {
      const { spec, options } = applyRequest(deps, request);
      return { status: 200, body: await reviewPlan(deps, spec, options) };
    },
    async 'GET /v1/files/{name}'(request) {
      const cluster = await deps.store.cluster(nameIn(request));
      if (!cluster) throw noSuchCluster(nameIn(request));
      return { status: 200, body: await deps.store.spec(appliedHashOf(cluster.data)) };
    },
    'DELETE /v1/clusters/{name}': (request) => accepted(() => remove(deps, request)),
    'POST /v1/credentials/{name}/release': (request) => accepted(() => release(deps, request)),
    'POST /v1/clusters/{name}/nodes/{node}/replace': (request) => accepted(() => replace(deps, request)),
    'POST /v1/clusters/{name}/groups/{group}/scale': (request) => accepted(() => scale(deps, request)),
    'POST /v1/clusters/{name}/cancel': (request) => accepted(() => cancel(deps, request)),
    'POST /v1/clusters/{name}/backups': (request) => accepted(() => backUp(deps, request)),
    'POST /v1/clusters/{name}/restore': (request) =>
      accepted(() => startProposal(deps, request, restorer(request, true))),
    'POST /v1/clusters/{name}/restore/plan': async (request) => ({
      status: 200,
      body: await showProposal(deps, request, restorer(request, false)),
    }),
    'PUT /v1/clusters/{name}/import': async (request) => ({ status: 200, body: await importCopy(deps, request) }),
    'POST /v1/clusters/{name}/recover': (request) => accepted(() => startProposal(deps, request, recovering)),
    'POST /v1/clusters/{name}/recover/plan': async (request) => ({
      status: 200,
      body: await showProposal(deps, request, recovering),
    }),
    'POST /v1/clusters/{name}/rotate': (request) => accepted(() => rotate(deps, request)),
    'POST /v1/clusters/{name}/patch': (request) => accepted(() => patch(deps, request)),
    'POST /v1/clusters/{name}/tokens/list': (request) => accepted(() => listTokens(deps, request)),
    'POST /v1/clusters/{name}/tokens/revoke': (request) => accepted(() => revokeTokens(deps, request)),
    'POST /v1/credentials/{name}/roles/{role}/tokens': (request) => accepted(() => issueTokens(deps, request)),
    'POST /v1/clusters/{name}/diagnose': (request) => accepted(() => diagnose(deps, request)),
    'POST /v1/clusters/{name}/pause': async (request) => ({
      status: 200,
      body: summaryOf(await setPaused(deps, request, true)),
    }),
    'POST /v1/clusters/{name}/resume': async (request) => ({
      status: 200,
      body: summaryOf(await setPaused(deps, request, false)),
    }),
    'DELETE /v1/volumes/{name}/{id}': async (request) => ({ status: 200, body: await deleteKeptVolume(deps, request) }),
  };
  return {
    ...routes,
    'POST /v1/prefixes/{prefix}/clusters': routes['POST /v1/clusters'],
    'PUT /v1/prefixes/{prefix}/clusters/{name}': routes['PUT /v1/clusters/{name}'],
    'POST /v1/prefixes/{prefix}/clusters/{name}/plan': routes['POST /v1/clusters/{name}/plan'],
    'POST /v1/prefixes/{prefix}/clusters/{name}/restore': routes['POST /v1/clusters/{name}/restore'],
    'POST /v1/prefixes/{prefix}/clusters/{name}/restore/plan': routes['POST /v1/clusters/{name}/restore/plan'],
    'PUT /v1/prefixes/{prefix}/clusters/{name}/import': routes['PUT /v1/clusters/{name}/import'],
  };
}
