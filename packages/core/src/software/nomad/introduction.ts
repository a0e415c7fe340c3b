import * as z from 'zod';
import type { Action } from '../../model/actions.ts';
import type { Cluster, Member } from '../../model/cluster.ts';
import { CONSUL } from '../consul/agent.ts';
import { ServerApi } from '../hashicorp/api.ts';
import { hasJoined, hostOf } from '../hashicorp/joining/remote.ts';
import { dataDirectory, unitOf } from '../hashicorp/product.ts';
import { awaitLeader, hasServed, startsEarly } from '../hashicorp/servers.ts';
import { hasServerRole, membersWhere } from '../kit/groups.ts';
import { succeeded, type Answer, type Request } from '../kit/http.ts';
import type { Session } from '../kit/session.ts';
import { hasIntroductions } from './admission.ts';
import { NOMAD } from './agent.ts';
import { askForeignServers } from './foreign-api.ts';
import { isNomadClient, isNomadServer } from './roles.ts';

/** The longest life that servers give a token by default, in nanoseconds. */
const TTL = 30 * 60 * 1e9;
/** A client that has started asks to be registered within this time. */
const REGISTRATION_MS = 10_000;
/** In an upgrade to 1.11, there are no tokens until the last server has it. */
const TOO_OLD = /should be running version|can't find method/;

const minted = z.object({ JWT: z.string() });

type Introductions = (node: Member) => Action[];

const hasForeignServers = (cluster: Cluster): boolean => hasJoined(NOMAD, cluster.spec) && !hostOf(NOMAD, cluster);

/** Tests whether a client is started before the bootstrap, when no token exists. */
export const startsBeforeTokens = (cluster: Cluster, node: Member): boolean =>
  hasServerRole(node.spec) || [CONSUL, NOMAD].some((agent) => startsEarly(agent, cluster, node));

const poolOf = ({ spec }: Member): string => spec.nodePool ?? 'default';
const tokenPath = ({ spec }: Member): string => `${dataDirectory(NOMAD, spec)}/client/intro_token.jwt`;

/** A client that has a token never gives up an identity which the servers refuse, as they may after a restore. */
export const dropIntroduction = (node: Member): Action => ({ do: 'remove', path: tokenPath(node) });

/** Foreign servers need not open their API, nor be strict, so a client that gets no token from them tries without. */
async function mint(api: ServerApi, requests: readonly Request[], through?: Member): Promise<Answer[]> {
  if (requests.length === 0) return [];
  const answers = await (through
    ? askForeignServers(api.session, 'nomad: introduce first clients', through, requests)
    : api.sendWithRetry('introduce clients', requests));
  const hasNone = (answer: Answer): boolean =>
    through ? !succeeded(answer) : answer.status === 404 || TOO_OLD.test(answer.output);
  return answers.some(hasNone) ? [] : answers;
}

/** Gives the actions that put a token on each node. One token serves a pool, so a thousand clients cost one call. */
async function introductions(api: ServerApi, nodes: readonly Member[], through?: Member): Promise<Introductions> {
  const pools = hasIntroductions(api.session) ? [...new Set(nodes.map(poolOf))] : [];
  const requests = pools.map((NodePool): Request => ({
    what: `introduce a client of the pool ${NodePool}`,
    method: 'POST',
    path: '/v1/acl/identity/client-introduction-token',
    body: { NodePool, TTL },
  }));
  const answers = await mint(api, requests, through);
  const tokens = new Map(answers.map((answer, index) => [pools[index], api.read(answer, minted).JWT]));
  const due = new Set(nodes);
  return (node) => {
    const content = due.has(node) ? tokens.get(poolOf(node)) : undefined;
    return content ? [{ do: 'file', path: tokenPath(node), content, mode: '0600' }] : [];
  };
}

/** Before the bootstrap only foreign servers can give a token. Other early clients get theirs after it. */
export function introduceClients(session: Session, nodes: readonly Member[]): Promise<Introductions> {
  const api = new ServerApi(session, NOMAD);
  const clients = nodes.filter((node) => isNomadClient(node.spec) && !hasServed(node));
  const early = clients.find((node) => startsBeforeTokens(session, node));
  return introductions(api, !early || hasForeignServers(session) ? clients : [], early);
}

/** Servers that hold the quorum restart one at a time. */
async function restart(session: Session, label: string, nodes: Member[], first: Introductions): Promise<void> {
  const turns = Map.groupBy(nodes, (node) => (isNomadServer(node.spec) && hasServed(node) ? node.name : 'clients'));
  for (const [turn, some] of turns) {
    const tasks = some.map((node) => ({
      node,
      actions: [
        ...first(node),
        { do: 'unit', name: unitOf(NOMAD), state: 'restarted' } as const,
        ...(isNomadServer(node.spec) ? [awaitLeader(NOMAD)] : []),
      ],
    }));
    await session.once(`${label}: ${turn}`, () => session.run(`${label}: ${turn}`, tasks).then(() => true));
  }
}

/** An agent reads its token only as it starts. */
export async function introduceEarlyClients(session: Session): Promise<void> {
  const early = membersWhere(session, isNomadClient).filter(
    (node) => node.standing === 'new' && startsBeforeTokens(session, node) && !session.absent?.includes(node),
  );
  if (early.length === 0 || !hasIntroductions(session) || hasForeignServers(session)) return;
  const nodes = await session.reachable(early);
  await restart(session, 'nomad: introduce early', nodes, await introductions(new ServerApi(session, NOMAD), nodes));
}

/**
 * Brings back clients that the servers do not know, over two calls. One that has been registered shows its token only
 * after a start without one, at which its old identity was refused. Returns false if the second call is still due.
 */
export async function introduceAgain(api: ServerApi, unknown: readonly Member[]): Promise<boolean> {
  const { session } = api;
  if (session.readOnly || !hasIntroductions(session)) return true;
  const nodes = await session.reachable(unknown);
  const since = await session.once('nomad: identities dropped', async () => {
    const returning = nodes.filter((node) => hasServed(node) || node.adopted);
    await restart(session, 'nomad: drop identity', returning, (node) => [dropIntroduction(node)]);
    return session.now();
  });
  if (session.now() - since < REGISTRATION_MS) return false;
  return session.once('nomad: introduced again', async () => {
    await restart(session, 'nomad: introduce again', nodes, await introductions(api, nodes));
    return true;
  });
}
