import { timestamp } from '../clock.ts';
import type { OperationRecord } from '../model/operations.ts';
import type { ClusterRecord } from '../model/records.ts';
import { receiptFor, type ReleasedCluster } from '../model/release.ts';
import { UNPROTECT_FIRST } from '../plan/consents.ts';
import { isProtected } from '../state/current-spec.ts';
import { KEY } from '../state/keys.ts';
import { begin, readLock, rejoin } from '../state/lock.ts';
import type { ApiRequest } from './contract.ts';
import { requireNoGuests } from './joins.ts';
import type { WriteDeps } from './planning.ts';
import { badRequest, busy, noSuchCluster, Refusal } from './problems.ts';
import { nameIn } from './request.ts';
import { operationFor } from './upkeep.ts';

const GUESTS_FIRST = 'Release or delete';

/** Says why the secrets that Drover holds may not be those that the nodes use. */
function unfinishedWork({ appliedSpecHash, rolledOutSpecHash, restoring, replacingCa, unsettled }: ClusterRecord) {
  if (!(appliedSpecHash ?? rolledOutSpecHash)) return 'first apply';
  if (restoring) return 'restore';
  return [replacingCa, unsettled].includes(true) ? 'rotation' : undefined;
}

async function start(deps: WriteDeps, request: ApiRequest): Promise<OperationRecord | undefined> {
  const name = nameIn(request);
  const { cluster, running } = await readLock(deps, name);
  if (!cluster) throw noSuchCluster(name);
  if (running?.kind === 'release' && !running.cancel) return rejoin(deps, running);
  if (running) throw busy(running);
  if (await isProtected(deps.store, cluster.data))
    throw new Refusal(409, 'DELETION_PROTECTED', `Cluster ${name} is protected from being released.`, UNPROTECT_FIRST);
  const work = unfinishedWork(cluster.data);
  if (work)
    throw new Refusal(409, 'CLUSTER_NOT_READY', `The ${work} of ${name} is unfinished.`, 'Run that again first.');
  const guards = [await requireNoGuests(deps.store, name, GUESTS_FIRST)];
  const operation = operationFor(deps, request, cluster.data, 'release');
  return begin(deps, { operation, before: cluster, after: cluster.data, guards });
}

/** This is the point of no return. From here on the cluster takes no operation but the rest of its release. */
async function confirm(deps: WriteDeps, name: string, receipt: string): Promise<OperationRecord | undefined> {
  const { store, clock } = deps;
  const id = /^([\w-]{1,80})\.\w+$/.exec(receipt)?.[1];
  if (!id) throw badRequest('receipt is not a value that the API gave.', 'Pass the one that came with the files.');
  const { cluster, running } = await readLock(deps, name);
  const operation = (await store.operation(name, id))?.data;
  if (operation?.kind === 'release' && (operation.state === 'succeeded' || cluster?.data.state === 'releasing'))
    return operation;
  if (!cluster) throw noSuchCluster(name);
  const listing = running?.id === id && !running.cancel ? await store.listing(cluster.data.id) : undefined;
  if (!listing || receiptFor(listing) !== receipt) {
    const message = `These files are not those of a release that is running, so Drover keeps ${name}.`;
    throw new Refusal(409, 'RELEASE_NOT_CONFIRMED', message, 'Run the command again, with a new folder.');
  }
  const { id: clusterId, joins } = cluster.data;
  const { adoptedVolumes } = listing;
  const released: ReleasedCluster = { name, id: clusterId, joins, adoptedVolumes, releasedAt: timestamp(clock) };
  const committed = await store.table.commit([
    { ...KEY.cluster(name), data: { ...cluster.data, state: 'releasing', lastOperation: id }, ifStamp: cluster.stamp },
    { ...KEY.released(name, clusterId), data: released },
    await requireNoGuests(store, name, GUESTS_FIRST),
  ]);
  return committed ? running : undefined;
}

export function release(deps: WriteDeps, request: ApiRequest): Promise<OperationRecord | undefined> {
  const { receipt } = request.query;
  return receipt === undefined ? start(deps, request) : confirm(deps, nameIn(request), receipt);
}
