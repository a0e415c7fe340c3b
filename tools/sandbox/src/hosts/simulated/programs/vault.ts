import { randomUUID } from 'node:crypto';
import type { HostView, HttpRequest, HttpResponse, Program } from '../program.ts';
import { Identity, json, loadConfig, refuse, resolveName, route, type Route } from './agent.ts';
import { callerOf, rootToken, tokenRoutes, type TokenStore } from './vault-tokens.ts';

interface Listener {
  readonly tcp: { tls_cert_file: string; tls_key_file: string };
}

interface Settings {
  readonly cluster_addr: string;
  /** The first is the API's. */
  readonly listener: Listener | [Listener, ...Listener[]];
  readonly seal: { awskms: { kms_key_id: string } };
  readonly storage: { raft: { path: string; node_id: string; retry_join?: { leader_api_addr: string }[] } };
}

interface Server {
  readonly host: HostView;
  readonly id: string;
  readonly settings: Settings;
  identity: Identity;
  /** The TLS key for Raft, as it was when the server started or joined. Servers with different keys cannot talk. */
  raftKey?: string;
}

/** What a snapshot holds. */
interface Data extends TokenStore {
  readonly key: string;
  readonly raftKey: string;
}

interface Log {
  readonly id: string;
  data: Data;
  /** Host names, by node id. */
  readonly voters: Map<string, string>;
  leader?: string;
}

const storageFile = ({ settings }: Server): string => `${settings.storage.raft.path}/vault.db`;
const keyOf = ({ settings }: Server): string => settings.seal.awskms.kms_key_id;
const nameOf = ({ settings }: Server): string => new URL(settings.cluster_addr).hostname;

const identityOf = (host: HostView, { listener }: Settings): Identity => {
  const { tcp } = Array.isArray(listener) ? listener[0] : listener;
  return new Identity(host, {
    ca_file: '/etc/vault.d/tls/ca.pem',
    cert_file: tcp.tls_cert_file,
    key_file: tcp.tls_key_file,
  });
};

const reaches = (from: Server, name: string, to: Server, port: number): boolean =>
  resolveName(from.host, name).includes(to.host.privateIp) && from.host.canReach(to.host.privateIp, port);

/** A stand-in for Vault on Raft storage. It never calls KMS: a server unseals if it names the key of its storage. */
export class Vault implements Program {
  readonly name = 'vault';
  readonly #servers = new Map<string, Server>();
  readonly #logs = new Map<string, Log>();

  start(host: HostView): void {
    const settings = loadConfig(host, 'vault') as unknown as Settings;
    const id = settings.storage.raft.node_id;
    const server: Server = { host, id, settings, identity: identityOf(host, settings) };
    server.raftKey = this.#logOf(server)?.data.raftKey;
    this.#servers.set(host.instanceId, server);
    this.#recover(server);
  }

  /** peers.json overrules the voters in the log, once. */
  #recover(server: Server): void {
    const path = `${server.settings.storage.raft.path}/raft/peers.json`;
    const [listed, log] = [server.host.readFile(path), this.#logOf(server)];
    if (!listed || !log) return;
    server.host.removeFiles(path);
    log.voters.clear();
    for (const { id, address } of JSON.parse(listed) as { id: string; address: string }[])
      log.voters.set(id, address.split(':')[0] ?? '');
  }

  reload(host: HostView): void {
    const server = this.#servers.get(host.instanceId);
    if (server) server.identity = identityOf(host, server.settings);
  }

  stop(host: HostView): void {
    this.#servers.delete(host.instanceId);
  }

  http(host: HostView, request: HttpRequest): HttpResponse | undefined {
    const server = this.#servers.get(host.instanceId);
    if (!server || request.url.port !== '8200') return undefined;
    const turnedAway = server.identity.turnAway(request);
    if (turnedAway) return turnedAway;
    for (const other of this.#servers.values()) this.#join(other);
    const log = this.#logOf(server);
    const leader = log && this.#leaderOf(log);
    const path = request.url.pathname;
    if (path === '/v1/sys/health') return json({ initialized: Boolean(log) }, this.#health(server, log, leader));
    if (path === '/v1/sys/leader')
      return json({ leader_address: leader ? `https://${leader.host.privateIp}:8200` : '' });
    if (path === '/v1/sys/init')
      return log ? json({ errors: ['Vault is already initialized'] }, 400) : this.#initialise(server);
    if (!log || !leader || !this.#peersOf(log).includes(server))
      return json({ errors: ['Vault is sealed, or has no active node'] }, 503);
    const caller = callerOf(log.data, request);
    if (!caller) return json({ errors: ['permission denied'] }, 403);
    if (path.endsWith('/snapshot') && leader !== server) return { status: 307, body: '' };
    return route(request, [
      ...this.#raftRoutes(log, server, request),
      ...tokenRoutes(log.data, caller, request),
      ...storeRoutes(log.data, request),
    ]);
  }

  #logOf(server: Server): Log | undefined {
    return this.#logs.get(server.host.readFile(storageFile(server)) ?? '');
  }

  /** The voters that are running and unsealed. */
  #peersOf(log: Log): Server[] {
    return [...this.#servers.values()].filter(
      (server) => this.#logOf(server) === log && log.voters.has(server.id) && keyOf(server) === log.data.key,
    );
  }

  #followersOf(log: Log, leader: Server): Server[] {
    return this.#peersOf(log).filter(
      (peer) => peer === leader || (peer.raftKey === leader.raftKey && reaches(leader, nameOf(peer), peer, 8201)),
    );
  }

  #leaderOf(log: Log): Server | undefined {
    const electable = this.#peersOf(log).filter((peer) => this.#followersOf(log, peer).length > log.voters.size / 2);
    const leader = electable.find(({ id }) => id === log.leader) ?? electable[0];
    log.leader = leader?.id;
    return leader;
  }

  #health(server: Server, log: Log | undefined, leader: Server | undefined): number {
    if (!log) return 501;
    if (!log.voters.has(server.id)) return 530;
    if (keyOf(server) !== log.data.key || (leader && leader.raftKey !== server.raftKey)) return 503;
    return leader === server ? 200 : 429;
  }

  #enlist(log: Log, server: Server): void {
    log.voters.set(server.id, nameOf(server));
    server.raftKey = log.data.raftKey;
    server.host.writeFile(storageFile(server), log.id);
  }

  #join(server: Server): void {
    if (this.#logOf(server)) return;
    const names = (server.settings.storage.raft.retry_join ?? []).map((peer) => new URL(peer.leader_api_addr).hostname);
    for (const other of this.#servers.values()) {
      const answers = (name: string): boolean =>
        reaches(server, name, other, 8200) && other.identity.provesTo(server.identity.ca, name);
      const log = names.some(answers) ? this.#logOf(other) : undefined;
      const leader = log && this.#leaderOf(log);
      if (leader && log.data.key === keyOf(server) && reaches(leader, nameOf(server), server, 8201))
        return this.#enlist(log, server);
    }
  }

  #initialise(server: Server): HttpResponse {
    const data = { key: keyOf(server), tokens: [rootToken('auth/token/root')], raftKey: randomUUID(), entries: {} };
    const log: Log = { id: randomUUID(), data, voters: new Map() };
    this.#logs.set(log.id, log);
    this.#enlist(log, server);
    return json({
      root_token: data.tokens[0]?.secret,
      recovery_keys_base64: Array.from({ length: 5 }, () => btoa(randomUUID())),
    });
  }

  #raftRoutes(log: Log, server: Server, { body }: HttpRequest): Route[] {
    const ids = [...log.voters.keys()];
    const healthy = this.#followersOf(log, this.#leaderOf(log) ?? server).map(({ id }) => id);
    const state = (id: string) =>
      [id, { healthy: healthy.includes(id), status: id === log.leader ? 'leader' : 'voter' }] as const;
    const restore = (data: Data): void => {
      if (data.key !== log.data.key)
        refuse(400, 'could not verify hash file, possibly the snapshot is using a different autoseal key');
      log.data = data;
      // The leader keeps its own key. The others always lose the race here, as if they had joined after the restore.
      for (const peer of this.#peersOf(log)) if (peer !== server) peer.raftKey = data.raftKey;
    };
    return [
      ['GET /v1/sys/storage/raft/autopilot/state', () => ({ data: { servers: Object.fromEntries(ids.map(state)) } })],
      [
        'GET /v1/sys/storage/raft/configuration',
        () => ({ data: { config: { servers: ids.map((node_id) => ({ node_id })) } } }),
      ],
      [
        'POST /v1/sys/storage/raft/remove-peer',
        () => log.voters.delete((JSON.parse(body) as { server_id: string }).server_id),
      ],
      ['PUT /v1/sys/step-down', () => (log.leader = healthy.find((id) => id !== log.leader))],
      ['GET /v1/sys/storage/raft/snapshot', () => ({ ...log.data, 'SHA256SUMS.sealed': true })],
      ['POST /v1/sys/storage/raft/snapshot', () => restore(JSON.parse(body) as Data)],
    ];
  }
}

/** Mounts, and whatever is written under one. No login is modelled. */
function storeRoutes({ entries }: Data, { body, url }: HttpRequest): Route[] {
  const list = (table: string): object => {
    const prefix = `sys/${table}/`;
    const found = Object.entries(entries).filter(([path]) => path.startsWith(prefix));
    return { data: Object.fromEntries(found.map(([path, mount]) => [`${path.slice(prefix.length)}/`, mount])) };
  };
  const enable = (path: string): void => {
    if (entries[path]) refuse(400, 'path is already in use');
    entries[path] = { ...(JSON.parse(body) as object), accessor: randomUUID() };
  };
  const write = (path: string, mount: string): void => {
    if (
      !['sys/policies', 'auth/token'].includes(mount) &&
      !entries[mount.startsWith('auth/') ? `sys/${mount}` : `sys/mounts/${mount}`]
    ) {
      refuse(404, `no handler for route "${path}"`);
    }
    entries[path] = JSON.parse(body) as object;
  };
  const under = (path: string): string[] => Object.keys(entries).filter((key) => key.startsWith(`${path}/`));
  const keysOf = (path: string): object | undefined => {
    const keys = under(path).map((key) => key.slice(path.length + 1));
    // Vault always has its own two policies.
    if (path === 'sys/policies/acl') keys.push('default', 'root');
    return keys.length > 0 ? { keys } : undefined;
  };
  const remove = (path: string): void => {
    for (const key of [path, ...(path.startsWith('sys/auth/') ? under(path.slice('sys/'.length)) : [])])
      Reflect.deleteProperty(entries, key);
  };
  return [
    ['DELETE /v1/(.+)', remove],
    ['GET /v1/sys/(audit|auth|mounts)', list],
    ['POST /v1/(sys/(?:audit|auth|mounts)/[^/]+)', enable],
    ['POST,PUT /v1/((sys/policies|auth/[^/]+|[^/]+)/.+)', write],
    [
      'GET /v1/(.+)',
      (path) => ({
        data: (url.searchParams.has('list') ? keysOf(path) : entries[path]) ?? refuse(404, '{"errors":[]}'),
      }),
    ],
  ];
}
