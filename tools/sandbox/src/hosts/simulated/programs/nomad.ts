import { createHash, createPublicKey, randomUUID } from 'node:crypto';
import type { ExecRequest, ExecResponse, HostView, HttpRequest, HttpResponse, Program } from '../program.ts';
import { Identity, loadConfig, refuse, resolveName, route, validateOnly, type TlsFiles } from './agent.ts';
import type { Consul } from './consul.ts';
import { NomadAcls } from './nomad-acl.ts';
import { Introduction, introductionRoute } from './nomad-introduction.ts';
import { Nodes } from './nomad-nodes.ts';
import { servicesOf, type Allocation, type Client } from './nomad-scheduler.ts';
import { ClientTasks } from './nomad-tasks.ts';
import { Workloads } from './nomad-workloads.ts';
import { Agents, autopilotHealth, resetIndexOf, type Peer, type Quorum } from './raft.ts';
import { keyring, Snapshots } from './upkeep.ts';

const HTTP_PORT = 4646;

interface NomadConfig {
  name: string;
  region: string;
  datacenter: string;
  data_dir: string;
  leave_on_terminate?: boolean;
  tls: TlsFiles;
  acl?: { enabled?: boolean; replication_token?: string };
  consul?: { token?: string; service_auth_method?: string };
  plugin?: { docker?: { config?: { allow_privileged?: boolean } } };
  server?: {
    enabled?: boolean;
    bootstrap_expect?: number;
    encrypt?: string;
    authoritative_region?: string;
    client_introduction?: { enforcement?: string };
    server_join?: { retry_join?: string[] };
  };
  client?: {
    enabled?: boolean;
    servers?: string[];
    server_join?: { retry_join?: string[] };
    node_class?: string;
    node_pool?: string;
    meta?: Record<string, string>;
    min_dynamic_port?: number;
    host_volume?: object;
  };
}

interface NomadAgent extends Peer {
  readonly config: NomadConfig;
  readonly clientId: string;
  readonly introduction: Introduction;
}

interface State {
  readonly acls: NomadAcls;
  readonly nodes: Nodes;
  readonly workloads: Workloads;
  /** Raft's index. Here every request that is not a GET counts as a write. */
  index: number;
}

type Region = Quorum<NomadAgent, State>;

/** Only a public key, which differs between regions. */
const signingKey = ({ id }: Region) => ({
  kty: 'RSA',
  n: createHash('sha512').update(id).digest('base64url'),
  e: 'AQAB',
});

/** What `busybox httpd` would serve: the task's index.html template, with the node's name filled in. */
function page({ group, client }: Allocation): HttpResponse {
  const template = group.Tasks.flatMap((task) => task.Templates ?? []).find(({ DestPath }) =>
    DestPath.endsWith('index.html'),
  );
  if (!template) return { status: 404, body: '' };
  return { status: 200, body: template.EmbeddedTmpl.replace(/\{\{ *env "node\.unique\.name" *\}\}/g, client.name) };
}

/** A model of Nomad: quorum, federation, ACLs, clients, and a scheduler whose tasks do nothing but answer on their port. */
export class Nomad implements Program {
  readonly name = 'nomad';
  readonly #consul: Consul;
  readonly #tasks = new ClientTasks();
  readonly #snapshots = new Snapshots<State>();
  readonly #agents = new Agents<NomadAgent, State>({
    rpcPort: 4647,
    gossipPort: 4648,
    wanPort: 4648,
    clientsGossip: false,
    newState: () => ({ acls: new NomadAcls(), nodes: new Nodes(), workloads: new Workloads(), index: 1 }),
  });

  constructor(consul: Consul) {
    this.#consul = consul;
  }

  start(host: HostView): void {
    const config = loadConfig(host, 'nomad') as unknown as NomadConfig;
    if (!config.server?.enabled && !config.client?.enabled)
      throw new Error('Must specify either server or client mode');
    const stored = (file: string): string => host.readFile(`${config.data_dir}/${file}`) ?? randomUUID();
    this.#agents.add({
      host,
      config,
      id: stored('server/node-id'),
      clientId: stored('client/client-id'),
      introduction: new Introduction(host, config.data_dir),
      name: config.name,
      server: config.server?.enabled ?? false,
      bootstrapExpect: config.server?.bootstrap_expect ?? 0,
      join: (config.server ?? config.client)?.server_join?.retry_join ?? config.client?.servers ?? [],
      joinWan: config.server?.server_join?.retry_join ?? [],
      keyringPath: `${config.data_dir}/server/serf.keyring`,
      dataDirectory: `${config.data_dir}/server`,
      gossipKey: config.server?.encrypt,
      serverName: `server.${config.region}.nomad`,
      identity: new Identity(host, config.tls),
    });
    this.#tasks.start(host);
    host.log('nomad', 'Nomad agent started (simulated)');
  }

  exec(host: HostView, request: ExecRequest): ExecResponse {
    return validateOnly(request, () => loadConfig(host, 'nomad'));
  }

  reload(host: HostView): void {
    const agent = this.#agents.on(host);
    if (agent) agent.identity = new Identity(host, agent.config.tls);
  }

  stop(host: HostView): void {
    const agent = this.#agents.on(host);
    const dropIns = host.listFiles('/etc/systemd/system/nomad.service.d').map((path) => host.readFile(path));
    if (agent?.config.leave_on_terminate && dropIns.join().includes('KillSignal=SIGTERM')) this.#agents.leave(agent);
    this.#agents.remove(host);
  }

  http(host: HostView, request: HttpRequest): HttpResponse | undefined {
    const agent = this.#agents.on(host);
    if (!agent) return undefined;
    const port = Number(request.url.port);
    if (port === HTTP_PORT) return agent.identity.turnAway(request) ?? this.#answer(agent, request);
    const jobs = [...(this.#agents.quorumOf(agent)?.state.workloads.jobs.values() ?? [])];
    const allocation = jobs
      .flatMap((entry) => entry.allocations)
      .find((one) => one.port === port && this.#tasks.runs(host, one));
    return allocation && page(allocation);
  }

  #answer(agent: NomadAgent, request: HttpRequest): HttpResponse {
    const local = this.#agents.quorumOf(agent);
    if (!local) return { status: 500, body: agent.server ? 'No cluster leader' : 'no servers' };
    const federation = [local, ...this.#agents.federatedWith(local)];
    const named = (name?: string | null): Region | undefined =>
      federation.find(({ servers }) => servers[0]?.config.region === name);
    const region = named(request.url.searchParams.get('region') ?? agent.config.region);
    if (!region) return { status: 500, body: 'No path to region' };
    const settings = region.servers[0]?.config;
    const primary = named(settings?.server?.authoritative_region);
    if (primary) region.state.acls.replicate(primary.state.acls, settings?.acl?.replication_token);
    const { acls, workloads } = region.state;
    const caller = acls.caller(request);
    const permitted = !agent.config.acl?.enabled || caller?.Type === 'management';
    const denied = (): never => refuse(403, 'Permission denied');
    const clients = this.#clients(region);
    this.#settle(region, clients);
    // A client holds every call back until it is registered.
    if (!agent.server && !agent.introduction.hasIdentity && request.url.pathname !== '/v1/agent/health')
      return { status: 0, body: '' };
    const response = route(request, [
      ['GET /.well-known/jwks.json', () => ({ keys: [{ kid: region.id, alg: 'RS256', ...signingKey(region) }] })],
      ['GET /v1/status/leader', () => `${region.servers[0]?.host.privateIp}:4647`],
      ['GET /v1/agent/health', () => ({ [agent.server ? 'server' : 'client']: { ok: true } })],
      ['PUT|POST /v1/acl/bootstrap', () => acls.bootstrap(request.body, resetIndexOf(region))],
      ['GET /v1/acl/token/self', () => caller ?? denied()],
      ...(permitted ? [] : [['GET|PUT|POST|PATCH|DELETE .*', denied] as const]),
      ['GET /v1/operator/autopilot/health', () => autopilotHealth(region)],
      ...this.#agents.routes(request.url, () => region),
      ...region.state.nodes.routes(request),
      ...this.#snapshots.routes({ snapshot: '/v1/operator/snapshot', keys: '/v1/var' }, request, () => region),
      [
        'GET|PUT /v1/agent/keyring/(.+)',
        (verb) =>
          keyring(
            federation.flatMap(({ servers }) => servers),
            verb,
            request.body,
          ),
      ],
      [
        'GET /v1/agent/members',
        () => ({
          Members: federation.flatMap(({ servers }) =>
            servers.map(({ name, config }) => ({ Name: `${name}.${config.region}`, Status: 'alive' })),
          ),
        }),
      ],
      ['PUT|POST /v1/agent/join', () => ({})],
      introductionRoute(request),
      ['PUT|DELETE /v1/var/drover/csi/[^/]+', () => ({})],
      ...acls.routes(request),
      ...workloads.routes(request),
      ...this.#tasks.routes((id) => workloads.allocation(id), clients),
    ]);
    if (request.method === 'GET') return response;
    region.state.index++;
    this.#settle(region, clients);
    return response;
  }

  #settle(region: Region, clients: readonly Client[]): void {
    const { workloads, nodes, index } = region.state;
    const hosts = new Map(clients.map(({ id, host }) => [id, host]));
    workloads.schedule(
      { clients: nodes.schedulable(clients), index, keeps: (one) => nodes.keeps(one) },
      ({ client }) => hosts.get(client.id)?.instanceId === client.host.instanceId,
    );
    const byClient = Map.groupBy(workloads.startable(), ({ client }) => client.id);
    const services = clients.flatMap(({ id, host }) => {
      const allocations = byClient.get(id) ?? [];
      this.#tasks.follow(host, allocations, index);
      return allocations
        .filter((one) => this.#tasks.runs(host, one))
        .flatMap(({ group, port }) =>
          servicesOf(group).map(({ Name: name, Tags: tags }) => ({ name, tags, host, port })),
        );
    });
    const [leader] = region.servers;
    // Unlike the log's id, this key stays the same when the region is restored.
    const cluster = /^DROVER_CLUSTER=.*/m.exec(leader?.host.readFile('/etc/drover/node.env') ?? '')?.[0];
    this.#consul.services.set(`${leader?.config.region} ${cluster}`, services);
  }

  #clients(region: Region): Client[] {
    const isStrict = region.servers[0]?.config.server?.client_introduction?.enforcement === 'strict';
    return this.#agents.members(region).flatMap((agent) => {
      const { client, datacenter, plugin } = agent.config;
      const pool = client?.node_pool ?? 'default';
      const unasked = !isStrict || region.state.nodes.knows(agent.clientId);
      if (!client?.enabled || !agent.introduction.registers(pool, unasked)) return [];
      const meta = Object.entries(client.meta ?? {}).map(([key, value]) => [`\${meta.${key}}`, value] as const);
      return {
        id: agent.clientId,
        name: agent.name,
        host: agent.host,
        datacenter,
        pool,
        firstPort: client.min_dynamic_port ?? 20_000,
        privileged: plugin?.docker?.config?.allow_privileged ?? false,
        hostVolumes: Object.keys(client.host_volume ?? {}),
        attributes: {
          '${attr.kernel.name}': 'linux',
          '${node.class}': client.node_class,
          '${node.datacenter}': datacenter,
          '${node.unique.name}': agent.name,
          ...Object.fromEntries(meta),
        },
        whyNoLogin: () => this.#whyNoLogin(agent, region),
      };
    });
  }

  #whyNoLogin(agent: NomadAgent, region: Region): string | undefined {
    const consul = this.#consul.quorumOf(agent.host);
    if (!consul) return 'Consul has no leader';
    const { acls } = consul.state;
    if (!acls.allows(agent.config.consul?.token, 'agent', agent.name, 'read')) return "Consul refuses Nomad's token";
    const method = agent.config.consul?.service_auth_method ?? 'nomad-workloads';
    const { JWKSURL, JWKSCACert, JWTValidationPubKeys } = acls.items['auth-method'].get(method)?.Config ?? {};
    if (!JWKSURL && !JWTValidationPubKeys) return `auth method "${method}" not found`;
    const key = createPublicKey({ key: signingKey(region), format: 'jwk' }).export({ type: 'spki', format: 'pem' });
    if (JWTValidationPubKeys?.includes(String(key)) === false) return 'no known key validated the token signature';
    const hostname = JWKSURL ? new URL(JWKSURL).hostname : '';
    const fetchesKeys = ({ host }: Peer): boolean =>
      region.servers.some(
        (server) =>
          resolveName(host, hostname).includes(server.host.privateIp) &&
          (host.instanceId === server.host.instanceId || host.canReach(server.host.privateIp, HTTP_PORT)) &&
          server.identity.provesTo(JWKSCACert, hostname),
      );
    if (JWKSURL && !consul.servers.every(fetchesKeys)) return `error fetching keys from ${JWKSURL}`;
    const bound = [...acls.items['binding-rule'].values()].some(
      (rule) => rule.AuthMethod === method && rule.BindType === 'service',
    );
    return bound ? undefined : 'Permission denied: no binding rule matches';
  }
}
