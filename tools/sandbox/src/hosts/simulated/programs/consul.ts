import { atLeast } from '@drover/core/software';
import type { ExecRequest, ExecResponse, HostView, HttpRequest, HttpResponse, Program } from '../program.ts';
import { Identity, loadConfig, refuse, route, validateOnly, type TlsFiles } from './agent.ts';
import { ConsulAcls, type AclItem, type AclKind } from './consul-acl.ts';
import { intentionRoutes, type Intention } from './consul-intentions.ts';
import { Agents, autopilotHealth, resetIndexOf, type Peer, type Quorum } from './raft.ts';
import { keyring, Snapshots } from './upkeep.ts';

interface ConsulConfig extends TlsFiles {
  node_id: string;
  node_name: string;
  datacenter: string;
  primary_datacenter?: string;
  data_dir: string;
  server?: boolean;
  bootstrap_expect?: number;
  retry_join?: string[];
  retry_join_wan?: string[];
  encrypt?: string;
  auto_encrypt?: { tls?: boolean };
  addresses?: { https?: string };
  ports?: { https?: number; grpc_tls?: number };
  tls?: { defaults?: TlsFiles };
  ui_config?: object;
  acl?: { enabled?: boolean; default_policy?: string; tokens?: Record<string, string> };
}

export interface ConsulAgent extends Peer {
  readonly config: ConsulConfig;
}

export interface Service {
  readonly name: string;
  readonly tags?: readonly string[];
  readonly host: HostView;
  readonly port: number;
}

interface State {
  readonly acls: ConsulAcls;
  readonly keys: Map<string, string>;
  readonly intentions: Map<string, Intention>;
  /** By node: the services that a restore has brought back. An agent's token may not remove them. */
  readonly restored: Map<string, readonly Service[]>;
  readonly index: number;
}

const KEYRING_VERBS: Readonly<Record<string, string>> = { POST: 'install', PUT: 'use', DELETE: 'remove' };

function checkKeys(config: ConsulConfig, version: string): void {
  const introduced: [string, unknown, string][] = [
    ['ui_config', config.ui_config, '1.9.0'],
    ['acl.tokens.initial_management', config.acl?.tokens?.['initial_management'], '1.11.0'],
    ['tls', config.tls, '1.12.0'],
    ['ports.grpc_tls', config.ports?.grpc_tls, '1.14.0'],
    ['acl.tokens.dns', config.acl?.tokens?.['dns'], '1.17.0'],
  ];
  const unknown = introduced.find(([, value, since]) => value !== undefined && !atLeast(version, since));
  if (unknown) throw new Error(`invalid config key ${unknown[0]}`);
}

/** A model of Consul: membership, quorum, federation, ACLs, keys, and the services that Nomad's model registers. */
export class Consul implements Program {
  readonly name = 'consul';
  readonly agents = new Agents<ConsulAgent, State>({
    rpcPort: 8300,
    gossipPort: 8301,
    wanPort: 8302,
    clientsGossip: true,
    newState: () => ({ acls: new ConsulAcls(), keys: new Map(), intentions: new Map(), restored: new Map(), index: 1 }),
  });
  readonly #snapshots = new Snapshots<State>(
    (log) => {
      const agents = this.agents.members(log as Quorum<ConsulAgent, State>);
      return { restored: new Map(agents.map(({ name, host }) => [name, this.#servicesOn(host)])) };
    },
    ({ restored }) => [...restored.values()].flat().flatMap(({ tags = [] }) => tags),
  );
  /** By whoever registered them. */
  readonly services = new Map<string, readonly Service[]>();

  start(host: HostView): void {
    const config = loadConfig(host, 'consul') as unknown as ConsulConfig;
    checkKeys(config, host.versionOf('consul') ?? '0.0.0');
    this.agents.add({
      host,
      config,
      id: config.node_id,
      name: config.node_name,
      server: config.server ?? false,
      bootstrapExpect: config.bootstrap_expect ?? 0,
      join: config.retry_join ?? [],
      joinWan: config.retry_join_wan ?? [],
      dataDirectory: config.data_dir,
      keyringPath: `${config.data_dir}/serf/local.keyring`,
      gossipKey: config.encrypt,
      autoEncrypts: config.auto_encrypt?.tls,
      serverName: `server.${config.datacenter}.consul`,
      identity: new Identity(host, config.tls?.defaults ?? config),
    });
    host.log('consul', 'Consul agent running (simulated)');
  }

  exec(host: HostView, request: ExecRequest): ExecResponse {
    return validateOnly(request, () =>
      checkKeys(loadConfig(host, 'consul') as unknown as ConsulConfig, host.versionOf('consul') ?? '0.0.0'),
    );
  }

  reload(host: HostView): void {
    const agent = this.agents.on(host);
    if (agent) agent.identity = new Identity(host, agent.config.tls?.defaults ?? agent.config);
  }

  stop(host: HostView): void {
    this.agents.remove(host);
  }

  quorumOf(host: HostView): Quorum<ConsulAgent, State> | undefined {
    const agent = this.agents.on(host);
    const quorum = agent && this.agents.quorumOf(agent);
    const tokens = quorum?.servers[0]?.config.acl?.tokens;
    quorum?.state.acls.elect(quorum.servers[0], tokens?.['initial_management'] ?? tokens?.['master']);
    const primary = quorum && this.#datacenter(quorum, quorum.servers[0]?.config.primary_datacenter);
    // Until it replicates, a secondary asks the primary about each token.
    if (primary && primary !== quorum) quorum.state.acls.replicate(primary.state.acls);
    return quorum;
  }

  #datacenter(from: Quorum<ConsulAgent, State>, name?: string | null): Quorum<ConsulAgent, State> | undefined {
    const isNamed = ({ servers }: typeof from): boolean => !name || servers[0]?.config.datacenter === name;
    return isNamed(from) ? from : this.agents.federatedWith(from).find(isNamed);
  }

  http(host: HostView, request: HttpRequest): HttpResponse | undefined {
    const agent = this.agents.on(host);
    if (!agent || Number(request.url.port) !== agent.config.ports?.https) return undefined;
    if (request.from.instanceId !== host.instanceId && agent.config.addresses?.https !== '0.0.0.0') return undefined;
    return agent.identity.turnAway(request) ?? this.#answer(agent, request);
  }

  #answer(agent: ConsulAgent, request: HttpRequest): HttpResponse {
    const secret = request.headers['x-consul-token'];
    const open = !agent.config.acl?.enabled || agent.config.acl.default_policy !== 'deny';
    const local = this.quorumOf(agent.host);
    const found = local && this.#datacenter(local, request.url.searchParams.get('dc'));
    if (local && !found) return { status: 500, body: 'No path to datacenter' };
    const quorum = (): Quorum<ConsulAgent, State> => {
      if (!found) refuse(500, 'No cluster leader');
      return found.state.acls.token(secret) ? found : refuse(403, 'ACL not found');
    };
    const may = (resource: string, segment: string, level: 'read' | 'write'): boolean =>
      quorum().state.acls.allows(secret, resource, segment, level) || open;
    const need = (resource: string, segment: string, level: 'read' | 'write'): State =>
      may(resource, segment, level) ? quorum().state : refuse(403, 'Permission denied');
    const members = (): ConsulAgent[] => this.agents.members(quorum()).filter(({ name }) => may('node', name, 'read'));
    const catalog = (): Map<string, readonly Service[]> => {
      const nodes = new Map(quorum().state.restored);
      for (const { name, host } of members()) nodes.set(name, [...(nodes.get(name) ?? []), ...this.#servicesOn(host)]);
      return nodes;
    };
    const list = (kind: AclKind): AclItem[] =>
      [...need('acl', '', 'read').acls.items[kind].values()].map(({ SecretID, Rules, Config, ...stub }) => stub);
    const everyone = (): ConsulAgent[] =>
      [quorum(), ...this.agents.federatedWith(quorum())].flatMap((one) => this.agents.members(one));
    const kinds = '(policy|role|token|auth-method|binding-rule)';

    return route(request, [
      ['GET /v1/status/leader', () => (found ? `${found.servers[0]?.host.privateIp}:8300` : '')],
      ['GET /v1/agent/self', () => need('agent', agent.name, 'read') && { Config: { NodeName: agent.name } }],
      [
        'GET /v1/agent/members',
        () => members().map(({ name, host }) => ({ Name: name, Addr: host.privateIp, Status: 1 })),
      ],
      ['GET /v1/operator/autopilot/health', () => need('operator', '', 'read') && autopilotHealth(quorum())],
      ['PUT /v1/agent/leave', () => need('agent', agent.name, 'write') && this.agents.leave(agent)],
      ...this.agents.routes(request.url, () => need('operator', '', 'write') && quorum()),
      ...this.#snapshots.routes(
        { snapshot: '/v1/snapshot', keys: '/v1/kv' },
        request,
        () => need('acl', '', 'write') && quorum(),
      ),
      [
        'GET|POST|PUT|DELETE /v1/operator/keyring',
        () => need('keyring', '', 'write') && [keyring(everyone(), KEYRING_VERBS[request.method], request.body)],
      ],
      ...intentionRoutes(
        request,
        () => need('acl', '', 'write').intentions,
        atLeast(agent.host.versionOf('consul') ?? '0.0.0', '1.9.0'),
      ),
      ['GET /v1/catalog/nodes', () => members().map(({ name }) => ({ Node: name }))],
      ['GET /v1/health/state/passing', () => members().map(({ name }) => ({ Node: name, CheckID: 'serfHealth' }))],
      ['GET /v1/health/state/any', () => [...catalog().keys()].map((Node) => ({ Node, CheckID: 'serfHealth' }))],
      [
        'GET /v1/catalog/node/(.+)',
        (node) => ({ Services: Object.fromEntries((catalog().get(node) ?? []).map(({ name }) => [name, {}])) }),
      ],
      ['PUT /v1/catalog/deregister', () => deregister(need('node', '', 'write'), request.body)],
      ['GET /v1/health/service/(.+)', (name) => (may('service', name, 'read') ? instancesOf(name, catalog()) : [])],
      ['PUT /v1/agent/join/.+', () => void need('agent', agent.name, 'write')],
      ['GET /v1/acl/replication', () => this.#replication(found ?? quorum())],
      ['GET /v1/acl/token/self', () => quorum().state.acls.token(secret)],
      ['GET /v1/acl/policies', () => list('policy')],
      [`GET /v1/acl/${kinds}s`, (kind) => list(kind as AclKind)],
      [
        'GET /v1/acl/policy/([0-9a-f-]{36})',
        (id) => need('acl', '', 'read').acls.items.policy.get(id) ?? refuse(403, 'ACL not found'),
      ],
      ['PUT /v1/acl/bootstrap', () => quorum().state.acls.bootstrap(resetIndexOf(quorum()))],
      [
        `PUT /v1/acl/${kinds}(?:/(.+))?`,
        (kind, id) => need('acl', '', 'write').acls.write(kind as AclKind, id, JSON.parse(request.body) as AclItem),
      ],
      [`DELETE /v1/acl/${kinds}/(.+)`, (kind, id) => need('acl', '', 'write').acls.remove(kind as AclKind, id)],
      ['PUT /v1/kv/(.+)', (key) => Boolean(need('key', key, 'write').keys.set(key, request.body))],
      [
        'GET /v1/kv/(.+)',
        (Key) => [
          { Key, Value: Buffer.from(need('key', Key, 'read').keys.get(Key) ?? refuse(404, '')).toString('base64') },
        ],
      ],
    ]);
  }

  #replication({ servers, state }: Quorum<ConsulAgent, State>): object {
    const index = Number(state.acls.allows(servers[0]?.config.acl?.tokens?.['replication'], 'acl', '', 'write'));
    return { Running: true, ReplicatedIndex: index, ReplicatedTokenIndex: index };
  }

  #servicesOn({ instanceId }: HostView): Service[] {
    return [...this.services.values()].flat().filter(({ host }) => host.instanceId === instanceId);
  }
}

/** What a running agent has is registered again at once, so only restored services go. */
function deregister({ restored }: State, body: string): boolean {
  const { Node, ServiceID } = JSON.parse(body) as { Node: string; ServiceID?: string };
  if (!ServiceID) return restored.delete(Node) || true;
  restored.set(Node, restored.get(Node)?.filter(({ name }) => name !== ServiceID) ?? []);
  return true;
}

const instancesOf = (name: string, catalog: ReadonlyMap<string, readonly Service[]>): object[] =>
  [...catalog].flatMap(([Node, services]) =>
    services
      .filter((service) => service.name === name)
      .map(({ host: { privateIp: Address }, port: Port }) => ({
        Node: { Node, Address },
        Service: { Service: name, Address, Port },
        Checks: [{ CheckID: 'serfHealth', Status: 'passing' }],
      })),
  );
