import * as z from 'zod';
import type { Session } from '../kit/session.ts';
import type { Agent } from './agent.ts';
import { ServerApi } from './api.ts';
import { remoteOf } from './joining/remote.ts';

const members = z.array(z.object({ Name: z.string(), Status: z.union([z.string(), z.number()]) }));
const listing = z.union([members, z.object({ Members: members }).transform(({ Members }) => Members)]);

/** These are the states of a running member of Consul's gossip, of Nomad's, and of a Nomad client. */
const RUNNING = [1, 'alive', 'ready'];

/** Names the running agents of every datacenter or region that relies on this cluster's CA. */
export async function runningMembers(session: Session, agent: Agent, paths: readonly string[]): Promise<string[]> {
  if (remoteOf(agent, session.spec)) return [];
  const api = new ServerApi(session, agent);
  const answers = await api.sendWithRetry(
    'members',
    paths.map((path) => ({ what: 'list its members', path })),
  );
  const all = answers.flatMap((answer) => api.read(answer, listing));
  return all.filter(({ Status }) => RUNNING.includes(Status)).map(({ Name }) => Name);
}

/** Names all that the agent's gossip has heard of, including those that have failed or left. */
export async function knownMembers(api: ServerApi): Promise<string[]> {
  const [answer] = await api.sendWithRetry('known members', [{ what: 'list its members', path: '/v1/agent/members' }]);
  return api.read(answer, listing).map(({ Name }) => Name);
}
