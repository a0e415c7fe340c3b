import { DroverError } from '../../errors.ts';
import type { Member } from '../../model/cluster.ts';
import { ServerApi } from '../hashicorp/api.ts';
import { leaveRemote, whileAgentsRun } from '../hashicorp/joining/contact.ts';
import { hostServers } from '../hashicorp/joining/finding.ts';
import { hasJoined, ownRealm } from '../hashicorp/joining/remote.ts';
import { leaveGracefully } from '../hashicorp/leaving.ts';
import { unitOf } from '../hashicorp/product.ts';
import { membersWhere } from '../kit/groups.ts';
import { succeeded, type Request } from '../kit/http.ts';
import type { Departure } from '../kit/rounds.ts';
import type { Session } from '../kit/session.ts';
import { NOMAD } from './agent.ts';
import { forgetRole } from './csi/controller-access.ts';
import { drainClients, purgeClients, purgeRequest } from './drain.ts';
import { askForeignServers } from './foreign-api.ts';
import { clientId } from './health.ts';
import { stopJobs } from './jobs/submit.ts';
import { openLedger, pathOf } from './ledger.ts';
import { revokeLostLogins } from './lost-logins.ts';
import { isNomadClient, isNomadServer } from './roles.ts';
import { goodbye } from './rounds.ts';
import { revokeTokenFiles } from './token-files.ts';

const STOP = { do: 'unit', name: unitOf(NOMAD), state: 'stopped' } as const;

const removal = (nodes: readonly Member[]): Departure[] =>
  nodes.map((node) => ({ node, reason: 'remove', dead: node.standing === 'dead' }));

/** A client that forwards its own purge registers again at once, so the last one asks the servers' API, if that is open. */
async function purgeLast(session: Session, node: Member): Promise<void> {
  await leaveGracefully(session, removal([node]), () => [STOP], 'last goodbye');
  try {
    const [answer] = await askForeignServers(session, 'purge last', node, [purgeRequest(clientId(session, node))]);
    if (answer && (succeeded(answer) || answer.output.includes('node not found'))) return;
  } catch (error) {
    // Once the agent has stopped, a second delete could get no further than this one.
    if (!(error instanceof DroverError)) throw error;
  }
  await session.report(
    `${node.name} stays listed as down until Nomad collects it, as the servers' API did not purge it`,
  );
}

/**
 * Other people's jobs are not stopped but drained, and so move to the clients that stay. Returns the client through
 * which it has worked, which alone still runs.
 */
async function cleanRegion(api: ServerApi): Promise<Member[]> {
  const { session } = api;
  const ledger = await openLedger(session);
  const clients = membersWhere(session, isNomadClient);
  const last = await session.once('last agent', async () => (await api.pickNode()).name);
  const { others = [], own = [] } = Object.groupBy(clients, ({ name }) => (name === last ? 'own' : 'others'));
  if (own.length > 0) api.useOnly(own);
  const jobs = ledger.jobs.filter(({ role }) => role === 'job');
  await stopJobs(api, ledger, 'jobs', jobs, true);
  await drainClients(
    api,
    clients.filter(({ standing }) => standing !== 'dead'),
  );
  await session.once('volumes', async () => {
    const deregister = (volume: (typeof ledger.volumes)[number]): Request => ({
      what: `deregister ${volume.id}`,
      method: 'DELETE',
      path: `${pathOf('volume/csi', volume)}&force=true`,
    });
    await api.send('volumes', ledger.volumes.filter(({ made }) => made).map(deregister));
  });
  await stopJobs(api, ledger, 'plugin', ledger.jobs, true);
  if (ledger.plugin) await session.once('role', () => forgetRole(api));
  await session.once('tokens', () => revokeTokenFiles(api));
  await revokeLostLogins(
    api,
    clients.map((node) => clientId(session, node)),
  );
  await leaveGracefully(session, removal(others), () => [STOP]);
  await purgeClients(api, others);
  return own;
}

async function leaveRegion(api: ServerApi): Promise<void> {
  const { session } = api;
  const own = await whileAgentsRun(session, () => cleanRegion(api));
  for (const node of own) await session.once('last purged', () => purgeLast(session, node));
}

async function leaveFederation(api: ServerApi): Promise<void> {
  const { session } = api;
  const servers = await whileAgentsRun(session, async () => {
    await revokeTokenFiles(api);
    return membersWhere(session, isNomadServer);
  });
  await leaveGracefully(session, removal(servers), goodbye);
  const primary = hostServers(NOMAD, session);
  if (primary.length === 0) return;
  api.useOnly(primary);
  const forget = ({ name }: Member): Request => ({
    what: `forget ${name}`,
    method: 'POST',
    path: `/v1/agent/force-leave?node=${name}.${ownRealm(NOMAD, session.spec)}&prune=true`,
  });
  await api.send('prune', servers.map(forget));
}

/** Takes what a guest has added out of the Nomad that outlives it. */
export const leaveRemoteNomad = (session: Session): Promise<void> =>
  leaveRemote(NOMAD, session, () => {
    const leave = hasJoined(NOMAD, session.spec) ? leaveRegion : leaveFederation;
    return leave(new ServerApi(session, NOMAD));
  });
