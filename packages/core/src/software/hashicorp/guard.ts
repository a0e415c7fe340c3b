import * as z from 'zod';
import { DroverError, type Problem } from '../../errors.ts';
import type { Member } from '../../model/cluster.ts';
import { NotYet } from '../../model/progress.ts';
import type { ClusterSpec } from '../../model/spec.ts';
import { someOf } from '../../text.ts';
import { countWhere, groupsWhere, type GroupTest } from '../kit/groups.ts';
import type { Departure } from '../kit/rounds.ts';
import type { Session } from '../kit/session.ts';
import type { Agent } from './agent.ts';
import { isTransient, reasonIn, ServerApi } from './api.ts';
import type { Product } from './product.ts';
import { hasServed, serverId, serves } from './servers.ts';

/** The timeout allows for an election, and for a server that has just come back to get its vote. */
const TIMEOUT_SECONDS = 90;

const voter = z.object({
  ID: z.string(),
  Name: z.string(),
  Healthy: z.boolean(),
  Voter: z.boolean(),
  Leader: z.boolean(),
});
const report = z.object({ Servers: z.array(voter).nullish() });

export type Voter = z.output<typeof voter>;

const quorumLost = ({ agent, session }: ServerApi, reason: string): NotYet =>
  new NotYet(
    {
      code: 'QUORUM_LOST',
      message: `${agent.title} has no leader, so no further node was changed: ${reason}`,
      hint:
        `Bring back a majority of its servers (\`drover diagnose ${session.name}\` shows what stops them) and apply again. ` +
        `If their instances are gone, run \`drover recover ${session.name}\`, and if their data is too, \`drover restore ${session.name}\`.`,
    },
    `${agent.title} has no leader: ${reason}`,
  );

async function votersNow(api: ServerApi, label: string): Promise<Voter[] | NotYet> {
  let answer;
  try {
    [answer] = await api.send(label, [{ what: 'report its servers', path: '/v1/operator/autopilot/health' }]);
  } catch (error) {
    // A server that has just been started is not online yet.
    if (error instanceof DroverError && error.failure.code === 'SERVERS_UNREACHABLE') return new NotYet(error.failure);
    throw error;
  }
  // 429 means unhealthy, and still carries the report.
  if (answer?.status === 429 && answer.output.startsWith('{')) answer = { ...answer, status: 200 };
  if (answer && isTransient(answer)) {
    api.tryAnother();
    return quorumLost(api, reasonIn(answer));
  }
  const voters = (api.read(answer, report).Servers ?? []).filter(({ Voter }) => Voter);
  return voters.some(({ Leader }) => Leader) ? voters : quorumLost(api, 'autopilot names none');
}

const votersOf = (api: ServerApi, label: string): Promise<Voter[]> =>
  api.session.poll(label, TIMEOUT_SECONDS, () => votersNow(api, label));

export async function leadersOf(agent: Agent, session: Session): Promise<Member[]> {
  const api = new ServerApi(session, agent);
  const servers = api.servers.filter(hasServed);
  if (servers.length < 2) return servers;
  const leader = await session.once('leader', async () => (await votersOf(api, 'leader')).find(({ Leader }) => Leader));
  return servers.filter((node) => serverId(agent, session.secrets, node) === leader?.ID);
}

/** Tests whether the voters would keep a majority without the departing ones, which are keyed by their Raft ids. */
export function canSpare(voters: readonly Voter[], departing: ReadonlyMap<string, Departure>): boolean {
  const left = voters.filter(({ ID, Healthy }) => Healthy && !departing.has(ID));
  if (left.length > voters.length / 2) return true;
  // Two voters can become one, as the one that leaves gives up its vote while both are there to agree on it.
  const leaves = ({ ID, Healthy }: Voter): boolean => {
    const departure = departing.get(ID);
    return Healthy && departure !== undefined && (departure.reason === 'remove' || departure.dead);
  };
  return voters.length === 2 && left.length === 1 && voters.some(leaves);
}

/** Returns the voters once they can spare the departing nodes. */
export function awaitSpare(api: ServerApi, departures: readonly Departure[]): Promise<Voter[]> {
  const { agent, session } = api;
  const servers = departures.filter(({ node }) => serves(agent, node));
  const departing = new Map(servers.map((one) => [serverId(agent, session.secrets, one.node), one]));
  return session.poll('guard', TIMEOUT_SECONDS, async () => {
    const voters = await votersNow(api, 'guard');
    if (voters instanceof NotYet || canSpare(voters, departing)) return voters;
    const unhealthy = voters.filter(({ Healthy }) => !Healthy).map(({ Name }) => Name);
    const names = someOf((servers.length > 0 ? servers : departures).map(({ node }) => node.name));
    return new NotYet({
      code: 'QUORUM_AT_RISK',
      message: `${agent.title} cannot spare ${names}: ${voters.length - unhealthy.length} of its ${voters.length} voters are healthy`,
      hint:
        unhealthy.length > 0
          ? `Fix ${someOf(unhealthy)} first, on the node or with \`drover replace\`, and apply again.`
          : 'Apply a file that has three servers or more, or one that changes nothing but their count.',
    });
  });
}

export async function guardQuorum(agent: Agent, session: Session, departures: readonly Departure[]): Promise<void> {
  const api = new ServerApi(session, agent);
  // A lone server has no quorum to keep, and the plan has asked for consent to its downtime.
  const isLone = api.servers.length === 1 && departures.some(({ node }) => serves(agent, node));
  if (departures.length > 0 && !isLone && api.servers.some(hasServed)) await awaitSpare(api, departures);
}

/** The last server would take the cluster's data with it, and leave its clients with nobody to drain them. */
export function checkServersStay(
  product: Product,
  isServer: GroupTest,
  applied: ClusterSpec,
  wanted: ClusterSpec,
): Problem[] {
  if (countWhere(applied, isServer) === 0 || countWhere(wanted, isServer) > 0) return [];
  return [
    {
      path: ['groups'],
      message: `would have no ${product.title} server left, and all of ${product.title}'s data would go with the last one`,
      hint: `Keep a server in ${someOf(groupsWhere(applied, isServer))} or in a new group, or delete the cluster.`,
    },
  ];
}
