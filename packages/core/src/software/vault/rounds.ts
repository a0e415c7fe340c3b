import * as z from 'zod';
import type { Member } from '../../model/cluster.ts';
import { NotYet } from '../../model/progress.ts';
import { someOf } from '../../text.ts';
import { canSpare } from '../hashicorp/guard.ts';
import { isEnding, leaveGracefully } from '../hashicorp/leaving.ts';
import { stateMount } from '../hashicorp/product.ts';
import { hasServed } from '../hashicorp/servers.ts';
import type { Request } from '../kit/http.ts';
import type { Departure, Rounds } from '../kit/rounds.ts';
import type { Session } from '../kit/session.ts';
import { activeServer, read, VaultApi, waitingFor } from './api.ts';
import { votersNow } from './health.ts';
import { STOP } from './node-setup.ts';
import { isVaultServer, vaultServers } from './settings.ts';

/** The timeout allows for an election, and for a server that has just come back to get its vote. */
const TIMEOUT_SECONDS = 90;

const configuration = z.object({
  data: z.object({ config: z.object({ servers: z.array(z.object({ node_id: z.string() })) }) }),
});

const ofServers = (departures: readonly Departure[]): Departure[] =>
  departures.filter(({ node }) => isVaultServer(node.spec));

const includes = (departures: readonly Departure[], { name }: Member): boolean =>
  departures.some(({ node }) => node.name === name);

const hasSurvivor = (session: Session, departures: readonly Departure[]): boolean =>
  vaultServers(session).some((server) => hasServed(server) && !includes(departures, server));

/** A server whose storage follows it stays a peer: Vault would not take that storage back after a removal. */
const isRemovedFromRaft = ({ node, reason }: Departure): boolean =>
  reason === 'remove' || (reason === 'replace' && stateMount(node.spec) === undefined);

async function leaders(session: Session): Promise<Member[]> {
  const servers = vaultServers(session).filter(hasServed);
  if (servers.length < 2) return servers;
  const active = await activeServer(session);
  // With no leader there is no order to keep, and `guard` says what is wrong.
  return active instanceof NotYet ? [] : [active];
}

async function guard(session: Session, all: readonly Departure[]): Promise<void> {
  const departures = ofServers(all);
  const served = vaultServers(session).filter(hasServed);
  // A lone server has no quorum to keep, and the plan has asked for consent to its downtime.
  if (departures.length === 0 || served.length === 0 || vaultServers(session).length === 1) return;
  const api = new VaultApi(session);
  await session.poll('guard', TIMEOUT_SECONDS, async () => {
    const voters = await votersNow(api);
    if (voters instanceof NotYet) {
      return new NotYet(
        {
          code: 'QUORUM_LOST',
          message: 'Vault has no active server, so no further node was changed',
          hint: `Bring back a majority of its servers and apply again. If their instances are gone, run \`drover recover ${session.name}\`, and if their data is too, \`drover restore ${session.name}\`.`,
        },
        'Vault has no active server',
      );
    }
    if (canSpare(voters, new Map(departures.map((one) => [one.node.name, one])))) return true;
    const healthy = voters.filter(({ Healthy }) => Healthy).length;
    return new NotYet({
      code: 'QUORUM_AT_RISK',
      message: `Vault cannot spare ${someOf(departures.map(({ node }) => node.name))}: ${healthy} of its ${voters.length} voters are healthy`,
      hint: 'Fix the other servers first, on the node or with `drover replace`, or use three servers or more.',
    });
  });
}

async function removePeers(session: Session, departures: readonly Departure[]): Promise<void> {
  if (departures.length === 0) return;
  const api = new VaultApi(session);
  const requests = departures.map(({ node }): Request => ({
    what: `remove ${node.name}`,
    method: 'POST',
    path: '/v1/sys/storage/raft/remove-peer',
    body: { server_id: node.name },
  }));
  await session.poll('remove peers', 120, async () => {
    const answers = await api.ask('remove peers', [
      ...requests,
      { what: 'list its peers', path: '/v1/sys/storage/raft/configuration' },
    ]);
    if (answers instanceof NotYet) return answers;
    const peers = read(answers.at(-1), configuration).data.config.servers.map(({ node_id }) => node_id);
    const stuck = departures.find(({ node }) => peers.includes(node.name));
    return !stuck || waitingFor(session, undefined, 'SERVERS_NOT_READY', `Vault keeps ${stuck.node.name} as a peer`);
  });
}

function handOver(session: Session, departures: readonly Departure[]): Promise<true> {
  return session.poll('hand over', 120, async () => {
    const active = await activeServer(session);
    if (active instanceof NotYet) return active;
    if (!includes(departures, active)) return true;
    await new VaultApi(session, active).ask('step down', [
      { what: 'step down', method: 'PUT', path: '/v1/sys/step-down' },
    ]);
    return waitingFor(session, active, 'SERVERS_NOT_READY', `No other Vault server takes over from ${active.name}`);
  });
}

/** A peer is removed while it still runs, as one of two voters could not remove the other alone. */
async function leave(session: Session, all: readonly Departure[]): Promise<void> {
  const departures = ofServers(all);
  if (departures.length === 0 || !hasSurvivor(session, departures)) return;
  await session.once('handed over', () => handOver(session, departures));
  await session.once('peers', () => removePeers(session, departures.filter(isRemovedFromRaft)).then(() => true));
  await leaveGracefully(session, departures.filter(isEnding), () => [STOP]);
}

/** A server that never became ready may have joined again since `leave`. */
async function forget(session: Session, all: readonly Departure[]): Promise<void> {
  const departures = ofServers(all);
  if (hasSurvivor(session, departures)) await removePeers(session, departures.filter(isRemovedFromRaft));
}

export const vaultRounds: Rounds = { leaders, guard, leave, forget };
