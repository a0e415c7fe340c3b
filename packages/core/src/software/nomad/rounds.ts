import { DroverError } from '../../errors.ts';
import type { Action } from '../../model/actions.ts';
import type { Member } from '../../model/cluster.ts';
import { ServerApi } from '../hashicorp/api.ts';
import { guardQuorum, leadersOf } from '../hashicorp/guard.ts';
import { hasSurvivor, isEnding, leaveGracefully, removePeers, stepDown } from '../hashicorp/leaving.ts';
import { knownMembers } from '../hashicorp/members.ts';
import { unitOf } from '../hashicorp/product.ts';
import { hasServed } from '../hashicorp/servers.ts';
import { systemdFile } from '../hashicorp/unit.ts';
import type { GroupTest } from '../kit/groups.ts';
import type { Request } from '../kit/http.ts';
import type { Departure, Rounds } from '../kit/rounds.ts';
import type { Session } from '../kit/session.ts';
import { NOMAD } from './agent.ts';
import { moveControllersOff } from './csi/move-controllers.ts';
import { moveControllerToRole } from './csi/plugin.ts';
import { drainClients, purgeClients } from './drain.ts';
import { clientId } from './health.ts';
import { loadOfClients } from './load.ts';
import { revokeLostLogins } from './lost-logins.ts';
import { LEAVE_DROP_IN } from './node-setup.ts';
import { isNomadClient, isNomadServer, runsNomad } from './roles.ts';
import { lendCopies } from './spare-copies/lend.ts';
import { handOverCopies } from './spare-copies/take-back.ts';

const among = (departures: readonly Departure[], test: GroupTest): Departure[] =>
  departures.filter(({ node }) => test(node.spec));
const nodesOf = (departures: readonly Departure[]): Member[] => departures.map(({ node }) => node);

const transfer = (id: string): Request => ({
  what: 'hand over its lead',
  method: 'PUT',
  path: `/v1/operator/raft/transfer-leadership?id=${id}`,
});

/**
 * Nomad has no call to leave, but does so on SIGTERM, which its unit otherwise never sends. Without that, gossip would
 * refuse a successor under the same name for some minutes.
 */
export const goodbye = (): Action[] => [
  { do: 'file', path: LEAVE_DROP_IN, content: systemdFile({ Service: { KillSignal: 'SIGTERM' } }), mode: '0644' },
  { do: 'unit', name: unitOf(NOMAD), state: 'stopped' },
];

async function drain(api: ServerApi, departures: readonly Departure[]): Promise<void> {
  // A client that never became ready may have taken jobs all the same.
  const clients = nodesOf(among(departures, isNomadClient).filter((one) => isEnding(one) || one.mayReboot));
  try {
    if (clients.length > 0) {
      await moveControllerToRole(api);
      await handOverCopies(api);
    }
    const alive = clients.filter(({ standing }) => standing !== 'dead');
    await moveControllersOff(api, alive);
    await drainClients(api, alive);
  } catch (error) {
    // A lone server that does not answer must still be replaceable.
    const isSilent = error instanceof DroverError && error.failure.code.startsWith('SERVERS_');
    if (!isSilent || hasSurvivor(api, departures)) throw error;
    await api.session.report(`Going on without a drain: ${error.message}`);
  }
}

async function cover(session: Session, departures: readonly Departure[]): Promise<boolean> {
  const api = new ServerApi(session, NOMAD);
  const clients = nodesOf(among(departures, isNomadClient));
  return clients.length > 0 && hasSurvivor(api, departures) && lendCopies(api, clients);
}

async function leave(session: Session, departures: readonly Departure[]): Promise<void> {
  const api = new ServerApi(session, NOMAD);
  if (!api.nodes.some(hasServed)) return;
  await drain(api, departures);
  await stepDown(api, departures, transfer);
  if (hasSurvivor(api, departures)) await leaveGracefully(session, among(departures, isNomadServer), goodbye);
}

/**
 * Nomad holds a forced leave of a name that it does not know against the next server of that name, and a server that
 * has restarted knows none that died before. The leader would add that successor to Raft up to a minute late. Clients
 * are sent to it meanwhile, where their heartbeats find no leader, and a client that misses one loses its tasks.
 */
async function forgetServers(api: ServerApi, servers: readonly Departure[]): Promise<void> {
  const known = await api.session.once('known members', () => knownMembers(api));
  const gossipName = ({ node }: Departure): string => `${node.name}.${api.session.spec.nomad.region}`;
  const forceLeave = servers
    .filter((one) => known.includes(gossipName(one)))
    .map((one): Request => ({
      what: `forget ${one.node.name}`,
      method: 'POST',
      path: `/v1/agent/force-leave?node=${gossipName(one)}&prune=${one.reason === 'remove'}`,
    }));
  await removePeers(api, nodesOf(servers), forceLeave);
}

async function forget(session: Session, departures: readonly Departure[]): Promise<void> {
  const api = new ServerApi(session, NOMAD);
  if (!hasSurvivor(api, departures)) return;
  const servers = among(departures, isNomadServer);
  if (servers.length > 0) await session.once('peers', () => forgetServers(api, servers));
  const clients = nodesOf(among(departures, isNomadClient));
  await purgeClients(api, clients);
  if (clients.length > 0)
    await revokeLostLogins(
      api,
      clients.map((node) => clientId(session, node)),
    );
}

export const nomadRounds: Rounds = {
  leaders: (session) => leadersOf(NOMAD, session),
  load: (session) => loadOfClients(new ServerApi(session, NOMAD)),
  guard: (session, departures) => guardQuorum(NOMAD, session, among(departures, runsNomad)),
  cover,
  leave,
  forget,
};
