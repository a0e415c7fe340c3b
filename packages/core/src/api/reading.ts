import { findVolumes } from '../aws/ec2-listings.ts';
import type { Ec2 } from '../aws/ec2.ts';
import type { Finding } from '../model/diagnosis.ts';
import type { KeptResource, OperationEvent, OperationRecord } from '../model/operations.ts';
import type { ClusterRecord, KeptVolume } from '../model/records.ts';
import type { TokenView } from '../model/tokens.ts';
import type { Settings } from '../settings.ts';
import { softwareIn } from '../software/registry.ts';
import { ownerOf } from '../state/cluster-data.ts';
import { stateAfterFailure } from '../state/end-operation.ts';
import { PARTITION } from '../state/keys.ts';
import { currentState, type StateDeps } from '../state/liveness.ts';
import type { Range } from '../state/table.ts';
import { ownerFilters } from '../tags.ts';
import { showBackups } from './backups.ts';
import { clusterView, summaryOf } from './cluster-view.ts';
import type {
  ApiRequest,
  ClusterList,
  ClusterView,
  KeptVolumeList,
  OperationDetail,
  OperationList,
} from './contract.ts';
import { keptVolumeView } from './kept-volumes.ts';
import { loadCluster } from './load-cluster.ts';
import { prefixIn } from './prefix.ts';
import { badRequest, noSuchCluster, Refusal } from './problems.ts';
import { afterIn, limitIn, nameIn, type Api, type PlainApi } from './request.ts';

export interface ReadDeps extends StateDeps {
  readonly settings: Settings;
  readonly ec2: Pick<Ec2, 'DescribeVolumes' | 'DescribeSnapshots'>;
}

async function page<T>(
  deps: ReadDeps,
  request: ApiRequest,
  pk: string,
  range?: Range,
): Promise<{ items: T[]; next?: string }> {
  const limit = limitIn(request);
  const found = await deps.store.table.list<T>(pk, { ...range, after: afterIn(request), limit: limit + 1 });
  return { items: found.slice(0, limit).map(({ data }) => data), next: found[limit] && found[limit - 1]?.sk };
}

/** A cluster whose operation was cut off has failed, though nothing has written that down yet. */
async function withTrueState(deps: ReadDeps, record: ClusterRecord): Promise<ClusterRecord> {
  const operation = record.lock && (await deps.store.operation(record.name, record.lock));
  const failed = operation && (await currentState(deps, operation.data)).state === 'failed';
  return failed ? { ...record, state: stateAfterFailure(record) } : record;
}

async function showCluster(deps: ReadDeps, request: ApiRequest): Promise<ClusterView> {
  const { record, cluster, inventory } = await loadCluster(deps, nameIn(request));
  const nameTags = softwareIn(cluster.spec).flatMap(({ workloads }) => workloads?.volumes?.nameTag ?? []);
  const filters = [...ownerFilters(ownerOf(deps.settings, record)), { Name: 'tag-key', Values: nameTags }];
  const tagged = nameTags.length > 0 ? await findVolumes(deps.ec2, filters) : [];
  return clusterView(await withTrueState(deps, record), cluster, inventory, tagged);
}

/** How long after an event a follower is told that its operation runs, without a word from Step Functions. */
const SURELY_RUNNING_MS = 5_000;

async function showOperation(deps: ReadDeps, request: ApiRequest): Promise<OperationDetail> {
  const { store } = deps;
  const [name, id = ''] = [nameIn(request), request.path.id];
  const stored = /^[\w-]{1,80}$/.test(id) ? await store.operation(name, id) : undefined;
  if (!stored) {
    const hint = `\`drover operations ${name}\` lists them.`;
    throw new Refusal(404, 'OPERATION_NOT_FOUND', `Cluster ${name} has no such operation.`, hint);
  }
  // An event's id starts with its time. Following asks often, and Step Functions allows few calls.
  const wasJustHeard = deps.clock.now() - Number(afterIn(request)?.split('-')[0]) < SURELY_RUNNING_MS;
  const operation = wasJustHeard ? stored.data : await currentState(deps, stored.data);
  // Read after the state, so that a reply that says "ended" has all the events.
  const events = await store.table.list<OperationEvent>(PARTITION.events(id), { after: afterIn(request) });
  const kept = operation.state === 'running' ? undefined : await store.table.list<KeptResource>(PARTITION.keptBy(id));
  const results = async <T>(has: boolean, pk: string): Promise<T[] | undefined> =>
    kept && has ? (await store.table.list<T>(pk)).map(({ data }) => data) : undefined;
  const findings = await results<Finding>(operation.kind === 'diagnose', PARTITION.findings(id));
  const tokens = await results<TokenView>(
    (operation.options?.tokens?.action ?? 'issue') !== 'issue',
    PARTITION.tokens(id),
  );
  return {
    ...operation,
    findings,
    tokens,
    kept: kept?.map(({ data }) => data),
    events: events.map(({ data }) => data),
  };
}

/** Kept volumes are stored by id, so a page of one prefix's is cut from all of them. */
async function showKeptVolumes({ store }: ReadDeps, request: ApiRequest): Promise<KeptVolumeList> {
  const [prefix, limit] = [prefixIn(request), limitIn(request)];
  const range = { after: afterIn(request), limit: prefix ? undefined : limit + 1 };
  const found = (await store.table.list<KeptVolume>(PARTITION.kept, range)).filter(({ data }) =>
    data.cluster.startsWith(prefix),
  );
  return {
    volumes: found.slice(0, limit).map(({ data }) => keptVolumeView(data)),
    next: found[limit] && found[limit - 1]?.sk,
  };
}

export function readingRoutes(deps: ReadDeps): Api<'read'> {
  const routes: PlainApi<'read'> = {
    async 'GET /v1/clusters'(request) {
      const prefix = prefixIn(request);
      if (afterIn(request)?.startsWith(prefix) === false)
        throw badRequest('after is outside the prefix.', "Pass the last page's next.");
      const { items, next } = await page<ClusterRecord>(deps, request, PARTITION.clusters, { prefix });
      const records = await Promise.all(items.map((record) => withTrueState(deps, record)));
      return { status: 200, body: { clusters: records.map(summaryOf), next } satisfies ClusterList };
    },
    'GET /v1/volumes': async (request) => ({ status: 200, body: await showKeptVolumes(deps, request) }),
    'GET /v1/clusters/{name}': async (request) => ({ status: 200, body: await showCluster(deps, request) }),
    'GET /v1/clusters/{name}/backups': async (request) => ({
      status: 200,
      body: await showBackups(deps, request),
    }),
    async 'GET /v1/clusters/{name}/operations'(request) {
      const name = nameIn(request);
      const { items, next } = await page<OperationRecord>(deps, request, PARTITION.operations(name), {
        descending: true,
      });
      if (items.length === 0 && !request.query.after && !(await deps.store.cluster(name))) throw noSuchCluster(name);
      const operations = await Promise.all(items.map((operation) => currentState(deps, operation)));
      return { status: 200, body: { operations, next } satisfies OperationList };
    },
    'GET /v1/clusters/{name}/operations/{id}': async (request) => ({
      status: 200,
      body: await showOperation(deps, request),
    }),
  };
  return {
    ...routes,
    'GET /v1/prefixes/{prefix}/clusters': routes['GET /v1/clusters'],
    'GET /v1/prefixes/{prefix}/volumes': routes['GET /v1/volumes'],
  };
}
