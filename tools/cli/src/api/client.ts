import type {
  ClusterList,
  ClusterSummary,
  ClusterView,
  OperationDetail,
  OperationList,
  OperationView,
  PlanView,
} from '@drover/core/api/contract';
import type { Credentials } from '@drover/core/software/software';
import type { ClusterSpec } from '@drover/core/spec/cluster';
import type { Context, Target } from '../context.ts';
import { connect } from './connection.ts';
import { send, type Request } from './request.ts';

export interface Client {
  readonly endpoint: URL;
  plan(spec: ClusterSpec): Promise<PlanView>;
  apply(spec: ClusterSpec, plan: string): Promise<OperationView>;
  delete(name: string, deleteVolumes: boolean): Promise<OperationView>;
  clusters(): Promise<ClusterSummary[]>;
  cluster(name: string): Promise<ClusterView>;
  operations(name: string): Promise<OperationView[]>;
  latestOperation(name: string): Promise<OperationView | undefined>;
  operation(name: string, id: string, afterEvent?: string): Promise<OperationDetail>;
  credentials(name: string): Promise<Credentials>;
}

const clusterPath = (name: string): string => `/v1/clusters/${encodeURIComponent(name)}`;

export async function createClient({ env, clock }: Context, target: Target): Promise<Client> {
  const connection = await connect(target, env);
  const call = <Result>(request: Request): Promise<Result> => send<Result>(connection, clock, request);
  const get = <Result>(path: string, after?: string): Promise<Result> =>
    call({ method: 'GET', path, query: { after } });

  async function pages<Page extends { next?: string }>(path: string): Promise<Page[]> {
    const all: Page[] = [];
    do all.push(await get<Page>(path, all.at(-1)?.next));
    while (all.at(-1)?.next);
    return all;
  }

  return {
    endpoint: connection.endpoint,
    plan: (spec) => call({ method: 'POST', path: `${clusterPath(spec.name)}/plan`, body: spec }),
    apply: (spec, plan) => call({ method: 'PUT', path: clusterPath(spec.name), query: { plan }, body: spec }),
    delete: (name, deleteVolumes) =>
      call({ method: 'DELETE', path: clusterPath(name), query: deleteVolumes ? { deleteVolumes: 'true' } : {} }),
    clusters: async () => (await pages<ClusterList>('/v1/clusters')).flatMap((page) => page.clusters),
    cluster: (name) => get(clusterPath(name)),
    operations: async (name) =>
      (await pages<OperationList>(`${clusterPath(name)}/operations`)).flatMap((page) => page.operations),
    latestOperation: async (name) => (await get<OperationList>(`${clusterPath(name)}/operations`)).operations[0],
    operation: (name, id, after) => get(`${clusterPath(name)}/operations/${encodeURIComponent(id)}`, after),
    credentials: (name) => get(`/v1/credentials/${encodeURIComponent(name)}`),
  };
}
