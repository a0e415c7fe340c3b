import type {
  BackupList,
  BackupView,
  CaView,
  ClusterList,
  ClusterSummary,
  ClusterView,
  ExportView,
  ImportView,
  KeptVolumeList,
  KeptVolumeView,
  OperationDetail,
  OperationList,
  OperationView,
  PlanView,
  ReleaseView,
  RoleTokens,
  RoleView,
} from '@drover/core/contract';
import type { ClusterSpec } from '@drover/core/model';
import type { CallerPolicy } from '@drover/core/policies';
import type { Credentials } from '@drover/core/software';
import { queryOf, type ChangeFlags } from '../change-flags.ts';
import type { Context, Target } from '../context.ts';
import { connect, type Connection } from './connection.ts';
import { withinPrefix } from './prefix.ts';
import { send, type Request } from './request.ts';
import { versionWarning } from './version.ts';

export interface Client {
  readonly endpoint: URL;
  readonly aws: Connection['aws'];
  file(name: string): Promise<unknown>;
  plan(spec: ClusterSpec, flags?: ChangeFlags): Promise<PlanView>;
  apply(spec: ClusterSpec, plan: string, flags?: ChangeFlags): Promise<OperationView>;
  replace(name: string, node: string, flags: ChangeFlags): Promise<OperationView>;
  scale(name: string, group: string, count: number, flags: ChangeFlags): Promise<OperationView>;
  cancel(name: string, now: boolean): Promise<OperationView>;
  start(
    name: string,
    work: 'backups' | 'restore' | 'recover' | 'rotate' | 'patch' | 'diagnose',
    flags?: ChangeFlags,
    query?: Request['query'],
    body?: object,
  ): Promise<OperationView>;
  planOf(name: string, work: 'restore' | 'recover', query?: Request['query'], body?: object): Promise<PlanView>;
  exportBackup(name: string, recipient: string, backup?: string): Promise<ExportView>;
  importCopy(name: string, index: object): Promise<ImportView>;
  pause(name: string, paused: boolean): Promise<ClusterSummary>;
  backups(name: string, backup?: string): Promise<readonly BackupView[]>;
  keptVolumes(): Promise<KeptVolumeView[]>;
  deleteVolume(volume: KeptVolumeView): Promise<KeptVolumeView>;
  delete(name: string, deleteVolumes: boolean): Promise<OperationView>;
  release(name: string, receipt?: string): Promise<OperationView>;
  releaseFiles(name: string, operation: string): Promise<ReleaseView>;
  clusters(): Promise<ClusterSummary[]>;
  cluster(name: string): Promise<ClusterView>;
  operations(name: string): Promise<OperationView[]>;
  latestOperation(name: string): Promise<OperationView | undefined>;
  operation(name: string, id: string, afterEvent?: string): Promise<OperationDetail>;
  credentials(name: string, joining?: boolean): Promise<Credentials>;
  metricsCredentials(name: string): Promise<Credentials>;
  ca(name: string): Promise<CaView>;
  role(name: string, role: string): Promise<RoleView>;
  issueTokens(name: string, role: string, lifetime?: string): Promise<OperationView>;
  roleTokens(name: string, role: string, id: string): Promise<RoleTokens>;
  tokens(name: string, work: 'list' | 'revoke', query: Request['query']): Promise<OperationView>;
}

const clusterPath = (name: string): string => `/v1/clusters/${encodeURIComponent(name)}`;
const credentialsPath = (name: string): string => `/v1/credentials/${encodeURIComponent(name)}`;
const rolePath = (name: string, role: string): string => `${credentialsPath(name)}/roles/${encodeURIComponent(role)}`;

export async function createClient(
  { env, clock, terminal }: Context,
  target: Target,
  partOf?: CallerPolicy,
): Promise<Client> {
  const connection = await connect(target, env);
  const onVersion = versionWarning(terminal);
  const call = <Result>(request: Request): Promise<Result> =>
    send<Result>(connection, clock, withinPrefix({ ...request, partOf }, env.DROVER_PREFIX), onVersion);
  const get = <Result>(path: string, after?: string): Promise<Result> =>
    call({ method: 'GET', path, query: { after } });

  async function pages<Page extends { next?: string }>(
    path: string,
    isEnough?: (page?: Page) => unknown,
  ): Promise<Page[]> {
    const all: Page[] = [];
    do all.push(await get<Page>(path, all.at(-1)?.next));
    while (all.at(-1)?.next && !isEnough?.(all.at(-1)));
    return all;
  }

  return {
    endpoint: connection.endpoint,
    aws: connection.aws,
    file: (name) => get(`/v1/files/${encodeURIComponent(name)}`),
    plan: (spec, flags = {}) =>
      call({ method: 'POST', path: `${clusterPath(spec.name)}/plan`, query: queryOf(flags), body: spec }),
    apply: (spec, plan, flags = {}) =>
      call({ method: 'PUT', path: clusterPath(spec.name), query: { plan, ...queryOf(flags) }, body: spec }),
    replace: (name, node, flags) =>
      call({
        method: 'POST',
        path: `${clusterPath(name)}/nodes/${encodeURIComponent(node)}/replace`,
        query: queryOf(flags),
      }),
    scale: (name, group, count, flags) =>
      call({
        method: 'POST',
        path: `${clusterPath(name)}/groups/${encodeURIComponent(group)}/scale`,
        query: { count: String(count), ...queryOf(flags) },
      }),
    cancel: (name, now) =>
      call({ method: 'POST', path: `${clusterPath(name)}/cancel`, query: now ? { now: 'true' } : {} }),
    start: (name, work, flags = {}, query = {}, body) =>
      call({ method: 'POST', path: `${clusterPath(name)}/${work}`, query: { ...queryOf(flags), ...query }, body }),
    planOf: (name, work, query, body) =>
      call({ method: 'POST', path: `${clusterPath(name)}/${work}/plan`, query, body }),
    exportBackup: (name, recipient, backup) =>
      call({ method: 'POST', path: `${credentialsPath(name)}/export`, query: { backup }, body: { recipient } }),
    importCopy: (name, body) => call({ method: 'PUT', path: `${clusterPath(name)}/import`, body }),
    pause: (name, paused) => call({ method: 'POST', path: `${clusterPath(name)}/${paused ? 'pause' : 'resume'}` }),
    backups: async (name, backup) =>
      (await call<BackupList>({ method: 'GET', path: `${clusterPath(name)}/backups`, query: { backup } })).backups,
    keptVolumes: async () => (await pages<KeptVolumeList>('/v1/volumes')).flatMap((page) => page.volumes),
    deleteVolume: ({ cluster, volumeId }) => call({ method: 'DELETE', path: `/v1/volumes/${cluster}/${volumeId}` }),
    delete: (name, deleteVolumes) =>
      call({ method: 'DELETE', path: clusterPath(name), query: deleteVolumes ? { deleteVolumes: 'true' } : {} }),
    release: (name, receipt) => call({ method: 'POST', path: `${credentialsPath(name)}/release`, query: { receipt } }),
    releaseFiles: (name, operation) =>
      call({ method: 'POST', path: `${credentialsPath(name)}/release/files`, query: { operation } }),
    clusters: async () => (await pages<ClusterList>('/v1/clusters')).flatMap((page) => page.clusters),
    cluster: (name) => get(clusterPath(name)),
    operations: async (name) =>
      (await pages<OperationList>(`${clusterPath(name)}/operations`)).flatMap((page) => page.operations),
    async latestOperation(name) {
      const latestIn = (page?: OperationList) =>
        page?.operations.find(({ kind }) => kind !== 'tokens' && kind !== 'copy');
      return latestIn((await pages<OperationList>(`${clusterPath(name)}/operations`, latestIn)).at(-1));
    },
    operation: (name, id, after) => get(`${clusterPath(name)}/operations/${encodeURIComponent(id)}`, after),
    credentials: (name, joining) =>
      joining ? call({ method: 'POST', path: `${credentialsPath(name)}/joining` }) : get(credentialsPath(name)),
    metricsCredentials: (name) => get(`/v1/metrics-credentials/${encodeURIComponent(name)}`),
    ca: (name) => get(`${clusterPath(name)}/ca`),
    role: (name, role) => get(rolePath(name, role)),
    issueTokens: (name, role, lifetime) =>
      call({ method: 'POST', path: `${rolePath(name, role)}/tokens`, query: { lifetime } }),
    roleTokens: (name, role, id) => get(`${rolePath(name, role)}/tokens/${encodeURIComponent(id)}`),
    tokens: (name, work, query) => call({ method: 'POST', path: `${clusterPath(name)}/tokens/${work}`, query }),
  };
}
