import type { ApplyOptions, OperationRecord } from '../model/operations.ts';
import type { ClusterRecord } from '../model/records.ts';
import { atBound, type ClusterSpec } from '../model/spec.ts';
import type { OperationKind } from '../operation-kinds.ts';
import { hasThingsToBackUp } from '../software/backed-up.ts';
import { appliedHashOf } from '../state/current-spec.ts';
import { begin, beginUnlocked, newOperation, readLock, rejoin } from '../state/lock.ts';
import { updateCluster } from '../state/update-cluster.ts';
import type { ApiRequest } from './contract.ts';
import { checkPatch } from './patching.ts';
import type { WriteDeps } from './planning.ts';
import { busy, noSuchCluster, noSuchNode, notReady, Refusal } from './problems.ts';
import { flagIn, nameIn, optionsIn } from './request.ts';
import { checkRotation } from './rotating.ts';

export type Started = Promise<OperationRecord | undefined>;

export const operationFor = (
  { clock }: WriteDeps,
  { caller }: ApiRequest,
  { name, specHash }: Pick<ClusterRecord, 'name' | 'specHash'>,
  kind: OperationKind,
  options?: ApplyOptions,
): OperationRecord => newOperation(clock, { cluster: name, kind, specHash, deleteVolumes: false, caller, options });

/** For work on a cluster as it stands. `check` throws if it cannot be done. */
async function start(
  deps: WriteDeps,
  request: ApiRequest,
  kind: OperationKind,
  check: (cluster: ClusterRecord, spec: ClusterSpec) => void | Promise<void>,
  options?: ApplyOptions,
): Started {
  const { cluster, running } = await readLock(deps, nameIn(request));
  if (!cluster) throw noSuchCluster(nameIn(request));
  const isSame = running?.kind === kind && !running.options?.forHost && running.options?.ca === options?.ca;
  if (isSame) return rejoin(deps, running);
  if (running) throw busy(running);
  const specHash = cluster.data.rolledOutSpecHash ?? appliedHashOf(cluster.data);
  await check(cluster.data, await deps.store.spec(specHash));
  return begin(deps, {
    operation: operationFor(deps, request, { ...cluster.data, specHash }, kind, options),
    before: cluster,
    after: cluster.data,
  });
}

export const backUp = (deps: WriteDeps, request: ApiRequest): Started =>
  start(deps, request, 'backup', (cluster, spec) => {
    if (!(cluster.appliedSpecHash ?? cluster.rolledOutSpecHash) || cluster.restoring) throw notReady(cluster);
    if (hasThingsToBackUp(atBound(spec, 'max'))) return;
    const message = `Cluster ${spec.name} runs nothing of which Drover takes snapshots, and no volume asks for backups.`;
    throw new Refusal(422, 'NOTHING_TO_BACK_UP', message, 'Give a volume backup: true, and apply.');
  });

export function rotate(deps: WriteDeps, request: ApiRequest): Started {
  const options = flagIn(request, 'ca') ? { ca: true, consents: optionsIn(request).consents } : undefined;
  return start(deps, request, 'rotate', (cluster, spec) => checkRotation(deps, request, cluster, spec), options);
}

export const patch = (deps: WriteDeps, request: ApiRequest): Started =>
  start(deps, request, 'patch', (cluster, spec) => checkPatch(deps, request, cluster, spec));

/** Takes no lock, as it is most needed while another operation hangs. */
export async function diagnose(deps: WriteDeps, request: ApiRequest): Started {
  const [name, { node }] = [nameIn(request), request.query];
  const cluster = (await deps.store.cluster(name))?.data;
  if (!cluster) throw noSuchCluster(name);
  if (node !== undefined && !(await deps.store.inventory(cluster.id)).has(node)) throw noSuchNode(name);
  return beginUnlocked(deps, operationFor(deps, request, cluster, 'diagnose', { node }));
}

export async function setPaused({ store }: WriteDeps, request: ApiRequest, paused: boolean): Promise<ClusterRecord> {
  const name = nameIn(request);
  if (!(await store.cluster(name))) throw noSuchCluster(name);
  return updateCluster(store, name, { paused });
}
