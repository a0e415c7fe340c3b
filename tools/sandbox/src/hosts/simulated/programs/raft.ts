import { randomUUID } from 'node:crypto';
import type { HostView } from '../program.ts';
import { refuse, resolveName, type Identity, type Route } from './agent.ts';

/** A running agent, as the others see it. */
export interface Peer {
  readonly host: HostView;
  readonly id: string;
  readonly name: string;
  readonly server: boolean;
  readonly bootstrapExpect: number;
  readonly join: readonly string[];
  /** Where a server looks for those of other datacenters or regions. */
  readonly joinWan: readonly string[];
  readonly dataDirectory: string;
  /** Holds the key that was last put to use, which a start prefers to the one in the settings. */
  readonly keyringPath: string;
  gossipKey: string | undefined;
  /** The servers issue this agent's certificate for RPC, so they need not trust its own. */
  readonly autoEncrypts?: boolean;
  /** The name that servers' certificates must hold. */
  readonly serverName: string;
  identity: Identity;
}

interface Log<State> {
  readonly id: string;
  readonly state: State;
  /** By node id. */
  readonly voters: Map<string, { name: string; ip: string }>;
  /** The node id of the server that leads for as long as it is there. */
  readonly term: { leader?: string };
}

export interface Quorum<P, State> extends Log<State> {
  /** The leader is first. */
  readonly servers: readonly P[];
}

interface Protocol<State> {
  readonly rpcPort: number;
  readonly gossipPort: number;
  readonly wanPort: number;
  readonly clientsGossip: boolean;
  newState(): State;
}

const logPath = (peer: Peer): string => `${peer.dataDirectory}/raft/raft.db`;

/** All running agents of one program. Elections take no time, and a log lasts as long as some server's disk has it. */
export class Agents<P extends Peer, State> {
  readonly #protocol: Protocol<State>;
  readonly #running = new Map<string, P>();
  readonly #servers = new Map<string, P>();
  readonly #logs = new Map<string, Log<State>>();
  /** Once an agent has joined, it looks no name up again, and knows only the servers that it has heard of. */
  readonly #heardOf = new WeakMap<P, readonly string[]>();

  constructor(protocol: Protocol<State>) {
    this.#protocol = protocol;
  }

  add(peer: P): void {
    peer.gossipKey = peer.host.readFile(peer.keyringPath) ?? peer.gossipKey;
    this.#running.set(peer.host.instanceId, peer);
    if (!peer.server) return;
    this.#servers.set(peer.host.instanceId, peer);
    this.#recover(peer);
  }

  /** A server gives up its vote, and asks for none until it starts again. */
  leave(peer: P): void {
    const quorum = this.quorumOf(peer);
    if (quorum && quorum.voters.size > 1) quorum.voters.delete(peer.id);
    this.#servers.delete(peer.host.instanceId);
  }

  /** The operator's calls on Raft. `quorum` refuses a caller who may not make them. */
  routes(url: URL, quorum: () => Quorum<P, State>): Route[] {
    const voter = (): string => {
      const id = url.searchParams.get('id') ?? '';
      return quorum().voters.has(id) ? id : refuse(500, `id "${id}" was not found in the Raft configuration`);
    };
    const removePeer = (id: string): void => {
      const { servers, voters } = quorum();
      if (voters.size === 1) refuse(500, 'need at least one voter in configuration');
      voters.delete(id);
      for (const server of servers) if (server.id === id) this.#servers.delete(server.host.instanceId);
    };
    return [
      ['GET /v1/operator/raft/configuration', () => ({ Servers: serversIn(quorum()) })],
      ['DELETE /v1/operator/raft/peer', () => removePeer(voter())],
      ['PUT|POST /v1/operator/raft/transfer-leader(?:ship)?', () => void (quorum().term.leader = voter())],
      // Members that do not run are not modelled, so there is nothing to clear.
      ['PUT|POST /v1/agent/force-leave.*', () => void quorum()],
    ];
  }

  /** peers.json overrules the voters in the log, once. */
  #recover(peer: P): void {
    const path = `${peer.dataDirectory}/raft/peers.json`;
    const [listed, log] = [peer.host.readFile(path), this.#logs.get(peer.host.readFile(logPath(peer)) ?? '')];
    if (!listed) return;
    peer.host.writeFile(path, '');
    log?.voters.clear();
    for (const { id, address } of JSON.parse(listed) as { id: string; address: string }[]) {
      log?.voters.set(id, { name: peer.name, ip: address.split(':')[0] ?? '' });
    }
  }

  remove(host: HostView): void {
    this.#running.delete(host.instanceId);
    this.#servers.delete(host.instanceId);
  }

  on(host: HostView): P | undefined {
    return this.#running.get(host.instanceId);
  }

  /** The running agents that have joined these servers. */
  members(quorum: Quorum<P, State>): P[] {
    const members = [...this.#running.values()].filter(
      (peer) => quorum.servers.includes(peer) || this.#joins(peer, quorum.servers),
    );
    const addresses = quorum.servers.map(({ host }) => host.privateIp);
    for (const peer of members) if (!peer.server) this.#heardOf.set(peer, addresses);
    return members;
  }

  /** The servers through which this agent reaches a leader, and what they have agreed on. */
  quorumOf(peer: P): Quorum<P, State> | undefined {
    const all = [...this.#servers.values()];
    const entry = peer.server ? peer : all.find((server) => this.#joins(peer, [server]));
    if (!entry) return undefined;
    const servers = all.filter(
      (other) => other === entry || this.#joins(entry, [other]) || this.#joins(other, [entry]),
    );
    const log = this.#logOf(servers, entry.bootstrapExpect);
    if (!log) return undefined;
    const votes = servers.filter(
      (server) => log.voters.has(server.id) && server.host.readFile(logPath(server)) === log.id,
    );
    if (votes.length <= log.voters.size / 2) return undefined;
    // Autopilot removes the voters that gossip has never heard of.
    for (const [id, { ip }] of log.voters) if (ip === '127.0.0.1') log.voters.delete(id);
    // It also removes dead servers, here only when a new one takes their place.
    const dead = [...log.voters.keys()].filter((id) => !servers.some((server) => server.id === id));
    if (servers.some(({ id }) => !log.voters.has(id))) for (const id of dead) log.voters.delete(id);
    for (const server of servers) this.#enlist(log, server);
    const leader = servers.find(({ id }) => id === log.term.leader) ?? votes[0] ?? entry;
    log.term.leader = leader.id;
    return { ...log, servers: [leader, ...servers.filter((server) => server !== leader)] };
  }

  /** The other datacenters or regions of this quorum's federation, whichever side has joined the other. */
  federatedWith(own: Quorum<P, State>): Quorum<P, State>[] {
    const isLinked = (other: P): boolean =>
      own.servers.some((server) => this.#bridges(server, other) || this.#bridges(other, server));
    const quorums = [...this.#servers.values()].filter(isLinked).flatMap((server) => this.quorumOf(server) ?? []);
    return [...new Map(quorums.map((quorum) => [quorum.id, quorum])).values()];
  }

  #bridges(peer: P, other: P): boolean {
    if (peer.serverName === other.serverName || peer.gossipKey !== other.gossipKey) return false;
    if (!peer.joinWan.some((name) => resolveName(peer.host, name).includes(other.host.privateIp))) return false;
    const { rpcPort, wanPort } = this.#protocol;
    const reaches = (from: P, to: P): boolean =>
      to.identity.provesTo(from.identity.ca, to.serverName) &&
      from.host.canReach(to.host.privateIp, rpcPort) &&
      (['tcp', 'udp'] as const).every((protocol) => from.host.canReach(to.host.privateIp, wanPort, protocol));
    return reaches(peer, other) && reaches(other, peer);
  }

  /** Where all regions share one gossip pool, two servers also meet through a server of another. */
  #meetElsewhere(peer: P, server: P): boolean {
    if (!peer.server || this.#protocol.wanPort !== this.#protocol.gossipPort) return false;
    return [...this.#servers.values()].some((third) => this.#bridges(peer, third) && this.#bridges(server, third));
  }

  #logOf(servers: readonly P[], expected: number): Log<State> | undefined {
    const stored = servers.map((server) => this.#logs.get(server.host.readFile(logPath(server)) ?? '')).find(Boolean);
    if (stored || expected < 1 || servers.length < expected) return stored;
    const log: Log<State> = { id: randomUUID(), state: this.#protocol.newState(), voters: new Map(), term: {} };
    this.#logs.set(log.id, log);
    for (const server of servers) this.#enlist(log, server);
    return log;
  }

  #enlist(log: Log<State>, server: P): void {
    // A lone voter cannot correct its own address.
    const isLone = log.voters.size === 1 && log.voters.has(server.id);
    if (!isLone) log.voters.set(server.id, { name: server.name, ip: server.host.privateIp });
    if (server.host.readFile(logPath(server)) !== log.id) server.host.writeFile(logPath(server), log.id);
  }

  #joins(peer: P, servers: readonly P[]): boolean {
    const trusted = servers.filter((server) => peer.autoEncrypts || peer.identity.isSignedBy(server.identity.ca));
    if (trusted.length === 0) return false;
    const addresses = this.#heardOf.get(peer) ?? peer.join.flatMap((name) => resolveName(peer.host, name));
    const finds = (server: P): boolean =>
      addresses.includes(server.host.privateIp) || this.#meetElsewhere(peer, server);
    return trusted.some((server) => finds(server) && this.#talks(peer, server));
  }

  #talks(peer: P, server: P): boolean {
    const { rpcPort, gossipPort, clientsGossip } = this.#protocol;
    if (!server.identity.provesTo(peer.identity.ca, peer.serverName)) return false;
    if (!peer.host.canReach(server.host.privateIp, rpcPort)) return false;
    if (!peer.server && !clientsGossip) return true;
    const open = (protocol: 'tcp' | 'udp'): boolean =>
      peer.host.canReach(server.host.privateIp, gossipPort, protocol) &&
      server.host.canReach(peer.host.privateIp, gossipPort, protocol);
    return peer.gossipKey === server.gossipKey && open('tcp') && open('udp');
  }
}

const serversIn = (quorum: Quorum<Peer, unknown>): { Healthy: boolean }[] =>
  [...quorum.voters].map(([ID, { name, ip }]) => {
    const Healthy = quorum.servers.some((server) => server.id === ID);
    return { ID, Name: name, Address: `${ip}:0`, Healthy, Voter: true, Leader: ID === quorum.servers[0]?.id };
  });

/** Reads the file with which root on the leader allows another bootstrap of the ACLs. */
export const resetIndexOf = ({ servers: [leader] }: Quorum<Peer, unknown>): string | undefined =>
  leader?.host.readFile(`${leader.dataDirectory}/acl-bootstrap-reset`);

export function autopilotHealth(quorum: Quorum<Peer, unknown>): object {
  const Servers = serversIn(quorum);
  const Healthy = Servers.every((server) => server.Healthy);
  const report = { Healthy, FailureTolerance: quorum.servers.length - Math.floor(Servers.length / 2) - 1, Servers };
  return Healthy ? report : refuse(429, JSON.stringify(report));
}
