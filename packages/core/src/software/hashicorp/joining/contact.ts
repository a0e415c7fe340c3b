import * as z from 'zod';
import { DroverError } from '../../../errors.ts';
import type { Action } from '../../../model/actions.ts';
import type { Cluster, Member } from '../../../model/cluster.ts';
import { NotYet } from '../../../model/progress.ts';
import { succeeded, type Answer, type Request } from '../../kit/http.ts';
import type { Session } from '../../kit/session.ts';
import type { Agent } from '../agent.ts';
import { httpAction, reasonIn, ServerApi } from '../api.ts';
import { unitOf } from '../product.ts';
import { causeIn } from './causes.ts';
import { keepPrimaryCa } from './guest.ts';
import { homeRealm, isSecondary, remoteOf, type Remote } from './remote.ts';
import { managementToken } from './trust.ts';

const TIMEOUT_SECONDS = 45;

const token = z.object({
  Type: z.string().optional(),
  Global: z.boolean().optional(),
  Local: z.boolean().optional(),
  Policies: z.array(z.union([z.string(), z.object({ ID: z.string() })])).nullish(),
});

export const MANAGEMENT_POLICY = '00000000-0000-0000-0000-000000000001';

/** Sends a secondary's call on to the primary. */
export function atPrimary(agent: Agent, cluster: Cluster, request: Request): Request {
  if (!isSecondary(agent, cluster.spec)) return request;
  const parameter = `${agent.realm.parameter}=${homeRealm(agent, cluster)}`;
  return { ...request, path: `${request.path}${request.path.includes('?') ? '&' : '?'}${parameter}` };
}

function tokenRefused({ agent, session }: ServerApi, reason: string): DroverError {
  const field = `${agent.program}.${remoteOf(agent, session.spec)?.kind}.token`;
  return new DroverError({
    code: 'JOIN_TOKEN_REFUSED',
    message: `The other ${agent.title} ${reason}`,
    hint: `Drover makes and revokes tokens there. Store a global management token where ${field} refers to, and apply again.`,
  });
}

function requireRights(api: ServerApi, answer: Answer): void {
  if (!succeeded(answer)) throw tokenRefused(api, `does not accept the token: ${reasonIn(answer)}`);
  const { Type, Global, Local, Policies } = api.read(answer, token);
  const manages =
    Type === 'management' || Policies?.some((one) => typeof one !== 'string' && one.ID === MANAGEMENT_POLICY);
  if (!manages) throw tokenRefused(api, 'knows the token, but it has too few rights: it is not a management token');
  if (isSecondary(api.agent, api.session.spec) && (Global === false || Local)) {
    throw tokenRefused(api, 'knows the token, but it is local, and so not valid in a secondary');
  }
}

/** Gives the actions that start a node's agent and then run `ask`, if the agent could not start by itself. */
export type FirstStart = (session: Session, node: Member, ask: Action) => Promise<Action[] | undefined>;

/** Returns once one of a guest's own agents has reached the other side with the token, or names why it cannot. */
export async function awaitContact(api: ServerApi, firstStart?: FirstStart, seconds = TIMEOUT_SECONDS): Promise<void> {
  const { agent, session } = api;
  const secret = managementToken(agent, session.spec, session.secrets);
  const what = 'reach the other side';
  const request = { what, path: '/v1/acl/token/self', until: { status: [200, 401, 403], seconds: 8 } };
  const ask = httpAction(agent, secret, atPrimary(agent, session, request));
  const logs: Action = { do: 'logs', units: [unitOf(agent)], lines: 60 };
  await session.poll(`contact ${agent.program}`, seconds, async () => {
    const node = await api.pickNode();
    const attempt = async (label: string, actions: Action[]): Promise<[Answer, string]> => {
      const [results = []] = await session.run(label, [{ node, actions: [...actions, logs] }]);
      return [{ what, status: 0, output: '', ...results[actions.indexOf(ask)] }, results.at(-1)?.output ?? ''];
    };
    const start = await firstStart?.(session, node, ask);
    const [answer, log] = await (start ? attempt('first start', start) : attempt(`contact ${agent.program}`, [ask]));
    if (
      [200, 401, 403].includes(answer.status) ||
      /ACL (support disabled|not found|token not found)/i.test(answer.output)
    ) {
      return requireRights(api, answer);
    }
    const cause = causeIn(agent, session.spec, node.name, `${log}\n${answer.output}`, answer.output);
    if (cause && cause.code !== 'JOIN_UNREACHABLE') throw new DroverError({ ...cause, log });
    if (!cause) return api.notYet(answer);
    api.tryAnother();
    return new NotYet({ ...cause, log });
  });
}

/**
 * A cluster that has joined servers of this stack calls those servers directly. Any other guest uses its own agents.
 */
const callsThroughOwnAgents = ({ kind, cluster }: Remote): boolean => kind === 'federation' || cluster === undefined;

/** Agents join as they start, so they may have reached the host even if the apply failed before it had checked. */
async function hasReachedHost(api: ServerApi, remote: Remote, firstStart?: FirstStart): Promise<boolean> {
  const { agent, session } = api;
  if (!session.members.some(({ spec }) => agent.runsOn(spec))) return false;
  try {
    await (callsThroughOwnAgents(remote) ? awaitContact(api, firstStart, 0) : api.pickNode());
    return true;
  } catch (error) {
    if (error instanceof DroverError) return false;
    throw error;
  }
}

/**
 * Runs the part of leaving that needs the guest's own agents, and returns the nodes that it names as still to stop. A
 * later delete skips that part, as the one that was cut off may have stopped the agents.
 */
export async function whileAgentsRun(session: Session, work: () => Promise<Member[]>): Promise<Member[]> {
  const left = await session.recall('left to stop', z.array(z.string()));
  if (left) return session.members.filter(({ name }) => left.includes(name));
  const nodes = await work();
  await session.record(
    'left to stop',
    nodes.map(({ name }) => name),
  );
  return nodes;
}

/** Runs `leave` if the cluster can have left anything on the other side. */
export async function leaveRemote(
  agent: Agent,
  session: Session,
  leave: () => Promise<void>,
  firstStart?: FirstStart,
): Promise<void> {
  const remote = remoteOf(agent, session.spec);
  if (!remote) return;
  const reached = await session.recall('reached', z.boolean());
  const api = new ServerApi(session, agent);
  if (!(reached ?? (await session.once('is there', () => hasReachedHost(api, remote, firstStart))))) return;
  await leave();
  await session.record('reached', false);
  await session.report(`Left the other ${agent.title}`);
}

/** Starts a guest's bootstrap by making sure that it reaches its host. It does nothing for any other cluster. */
export async function reachRemote(api: ServerApi, firstStart?: FirstStart): Promise<void> {
  const { agent, session } = api;
  const remote = remoteOf(agent, session.spec);
  if (!remote) return;
  await session.once('reached', async () => {
    if (callsThroughOwnAgents(remote)) await awaitContact(api, firstStart);
    await keepPrimaryCa(agent, session);
    await session.record('left to stop', undefined);
    await session.record('reached', true);
  });
}
