import type { ApplyOptions, OperationRecord } from '../model/operations.ts';
import type { ClusterRecord } from '../model/records.ts';
import type { ClusterSpec } from '../model/spec.ts';
import type { OperationKind } from '../operation-kinds.ts';
import { hasThingsToBackUp } from '../software/backed-up.ts';
import { isServer, softwareOn } from '../software/registry.ts';
import { appliedHashOf } from '../state/current-spec.ts';
import { begin, beginUnlocked, newOperation, readLock, rejoin } from '../state/lock.ts';
import { updateCluster } from '../state/update-cluster.ts';
import type { ApiRequest } from './contract.ts';
import type { WriteDeps } from './planning.ts';
import { busy, noSuchCluster, noSuchNode, Refusal } from './problems.ts';
import { flagIn, nameIn } from './request.ts';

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
  check: (cluster: ClusterRecord, spec: ClusterSpec) => void,
): Started {
  const { cluster, running } = await readLock(deps, nameIn(request));
  if (!cluster) throw noSuchCluster(nameIn(request));
  if (running?.kind === kind) return rejoin(deps, running);
  if (running) throw busy(running);
  const specHash = cluster.data.rolledOutSpecHash ?? appliedHashOf(cluster.data);
  check(cluster.data, await deps.store.spec(specHash));
  return begin(deps, {
    operation: operationFor(deps, request, { ...cluster.data, specHash }, kind),
    before: cluster,
    after: cluster.data,
  });
}

const notReady = ({ name, state }: ClusterRecord): Refusal =>
  new Refusal(409, 'CLUSTER_NOT_READY', `Cluster ${name} is ${state}.`, 'Apply its file until it is ready.');

export const backUp = (deps: WriteDeps, request: ApiRequest): Started =>
  start(deps, request, 'backup', (cluster, spec) => {
    if (!(cluster.appliedSpecHash ?? cluster.rolledOutSpecHash) || cluster.restoring) throw notReady(cluster);
    if (hasThingsToBackUp(spec)) return;
    const message = `Cluster ${spec.name} runs nothing of which Drover takes snapshots, and no volume asks for backups.`;
    throw new Refusal(422, 'NOTHING_TO_BACK_UP', message, 'Give a volume backup: true, and apply.');
  });

export const rotate = (deps: WriteDeps, request: ApiRequest): Started =>
  start(deps, request, 'rotate', (cluster, spec) => {
    if (cluster.state !== 'ready') throw notReady(cluster);
    const servers = Object.values(spec.groups).filter(
      (group) => isServer(group) && softwareOn(group, spec).some(({ rotation }) => rotation?.sharedKeys),
    );
    const countOf = (role: string): number =>
      servers.reduce((sum, { roles, count }) => sum + (roles.includes(role) ? count : 0), 0);
    const lone = servers.some((group) =>
      group.roles.some((role) => isServer({ ...group, roles: [role] }) && countOf(role) === 1),
    );
    if (!lone || flagIn(request, 'allowDowntime')) return;
    const hint = 'If that is meant, run it again with --allow-downtime.';
    throw new Refusal(422, 'CONSENT_NEEDED', 'New tokens need a restart of the only server.', hint);
  });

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
