import type { Action } from '../../model/actions.ts';
import type { Cluster, Member } from '../../model/cluster.ts';
import { hasServerRole, membersWhere } from '../kit/groups.ts';
import type { ClusterSecrets } from '../kit/secrets.ts';
import type { Agent } from './agent.ts';
import { hostServers } from './joining/finding.ts';
import { hasJoined, hostOf, remoteOf } from './joining/remote.ts';
import { localUrl, tlsFiles, unitOf } from './product.ts';

export const serves = (agent: Agent, node: Member): boolean => agent.isServer(node.spec);

export const serversOf = (agent: Agent, cluster: Cluster): Member[] => membersWhere(cluster, agent.isServer);

/** Lists /etc/hosts entries for the cluster's own servers, and for those of a cluster that it has joined. */
export const serverHosts = (agent: Agent, cluster: Cluster): { ip: string; name: string }[] =>
  [...serversOf(agent, cluster), ...hostServers(agent, cluster)].map(({ name, privateIp }) => ({
    ip: privateIp,
    name,
  }));

/** Tests whether this instance has been part of the working cluster, and is still there. */
export const hasServed = ({ standing }: Member): boolean => standing === 'serving' || standing === 'leaving';

/** Derives a server's Raft id from the node's name, so that a replacement keeps it. */
export const serverId = (agent: Agent, secrets: ClusterSecrets, node: Member): string =>
  secrets.uuid(agent.program, agent.serverIdPurpose, node.name);

/**
 * Only a lone server, or servers that are all new, may start a new Raft cluster. Any other waits until it has joined
 * one.
 */
export function bootstrapExpect(agent: Agent, cluster: Cluster): { bootstrap_expect?: number } {
  const servers = serversOf(agent, cluster);
  return servers.length === 1 || !servers.some(hasServed) ? { bootstrap_expect: servers.length } : {};
}

/** An agent looks its servers up only as it starts, so it cannot follow when all of them have moved at once. */
export function isStranded(agent: Agent, cluster: Cluster, node: Member): boolean {
  const servers = hasJoined(agent, cluster.spec) ? hostServers(agent, cluster) : serversOf(agent, cluster);
  return hasServed(node) && servers.length > 0 && !servers.some(hasServed);
}

/**
 * The nodes whose agents take Drover's calls, and so see the management token. A cluster that has joined foreign servers
 * has only its own agents, and those on nodes without jobs come first.
 */
export function apiNodes(agent: Agent, cluster: Cluster): Member[] {
  if (!hasJoined(agent, cluster.spec)) return serversOf(agent, cluster);
  if (hostOf(agent, cluster)) return hostServers(agent, cluster);
  const agents = membersWhere(cluster, agent.runsOn).filter(({ standing }) => standing !== 'dead');
  const choices = [agents.filter(({ spec }) => hasServerRole(spec)), agents.filter(hasServed)];
  return choices.find((some) => some.length > 0) ?? agents.slice(0, 1);
}

export const startsEarly = (agent: Agent, cluster: Cluster, node: Member): boolean =>
  hasJoined(agent, cluster.spec) && !hasServed(node) && apiNodes(agent, cluster).includes(node);

export const awaitLeader = (agent: Agent): Action => ({
  do: 'http',
  method: 'GET',
  url: `${localUrl(agent)}/v1/status/leader`,
  caFile: tlsFiles(agent).ca_file,
  until: { status: [200], contains: { text: `:${agent.rpcPort}` }, seconds: 45 },
});

/** For some seconds after a restart the servers still report the old process's health, so the agent itself is asked. */
export function startAgent(agent: Agent, cluster: Cluster, node: Member): Action[] {
  // An earlier attempt may have left a guest's agent looking for servers at a wrong address.
  const isNewGuest = !hasServed(node) && remoteOf(agent, cluster.spec) !== undefined;
  const state = isNewGuest || isStranded(agent, cluster, node) ? 'restarted' : 'started';
  return [{ do: 'unit', name: unitOf(agent), state }, ...(hasServed(node) ? [awaitLeader(agent)] : [])];
}

export const rejoin = (agent: Agent, cluster: Cluster, node: Member): Action[] =>
  isStranded(agent, cluster, node) ? [{ do: 'unit', name: unitOf(agent), state: 'restarted' }] : [];
