import * as z from 'zod';
import type { Member } from '../../model/cluster.ts';
import { NotYet } from '../../model/progress.ts';
import { someOf } from '../../text.ts';
import type { ServerApi } from '../hashicorp/api.ts';
import { succeeded, type Answer, type Request } from '../kit/http.ts';
import type { Session } from '../kit/session.ts';
import { awaitReleaseOn, releaseClaimsOf } from './csi/claims.ts';
import { clientId } from './health.ts';
import { LIVE_STATUS } from './names.ts';
import { takeBackCopies } from './spare-copies/take-back.ts';

/** Drover waits this long beyond the drain's deadline, for the tasks that Nomad then kills. */
const GRACE_SECONDS = 300;

const allocations = z.array(z.object({ NodeID: z.string(), JobID: z.string() }));

/** The ids of the clients that Drover has drained and not yet purged. An operator's own drains are not among them. */
const drainedIds = async (session: Session): Promise<string[]> =>
  (await session.recall('drained', z.array(z.string()))) ?? [];

const recordDrained = async (session: Session, ids: readonly string[]): Promise<void> =>
  session.record('drained', [...new Set([...(await drainedIds(session)), ...ids])]);

const drainRequest = (id: string, body: object): Request => ({
  what: `change the drain of the node ${id}`,
  method: 'POST',
  path: `/v1/node/${id}/drain`,
  body: { NodeID: id, ...body },
});

export const purgeRequest = (id: string): Request => ({
  what: `purge the node ${id}`,
  method: 'POST',
  path: `/v1/node/${id}/purge`,
});

function requireDone(api: ServerApi, answers: readonly Answer[]): void {
  const refused = answers.find((answer) => !succeeded(answer) && !answer.output.includes('node not found'));
  if (refused) throw api.refusal(refused);
}

async function awaitEmpty(api: ServerApi, clients: ReadonlyMap<string, Member>, seconds: number): Promise<void> {
  const filter = `NodeID matches "${[...clients.keys()].join('|')}" and ClientStatus matches "${LIVE_STATUS}"`;
  const request: Request = {
    what: 'list the allocations of the draining clients',
    path: `/v1/allocations?namespace=*&task_states=false&filter=${encodeURIComponent(filter)}`,
  };
  await api.session.poll('drained', seconds, async () => {
    const [listed] = await api.sendWithRetry('drained', [request]);
    const left = api.read(listed, allocations);
    if (left.length === 0) return true;
    const node = clients.get(left[0]?.NodeID ?? '')?.name;
    const jobs = someOf([...new Set(left.map(({ JobID }) => JobID))]);
    return new NotYet(
      {
        code: 'DRAIN_FAILED',
        node,
        message: `${node} still runs tasks after its drain's deadline: ${jobs}`,
        hint: 'Stop those tasks, or terminate the instance, and apply again. Applying the earlier file puts the client back to work.',
      },
      `${node} is draining, and still runs ${jobs}`,
    );
  });
}

/** Keeps new allocations off the clients, and leaves those that they have. */
export async function closeClients(api: ServerApi, ids: readonly string[]): Promise<void> {
  await recordDrained(api.session, ids);
  const requests = ids.map((id): Request => ({
    what: `mark the node ${id} ineligible`,
    method: 'POST',
    path: `/v1/node/${id}/eligibility`,
    body: { NodeID: id, Eligibility: 'ineligible' },
  }));
  requireDone(api, await api.sendWithRetry('close', requests));
}

/** Returns once the clients run nothing. */
export async function drainClients(api: ServerApi, nodes: readonly Member[]): Promise<void> {
  const { session } = api;
  if (nodes.length === 0) return;
  const clients = new Map(nodes.map((node) => [clientId(session, node), node]));
  const ids = [...clients.keys()];
  const { drainTimeout } = session.spec.nomad;
  await session.once('start drain', async () => {
    await session.report(`Draining ${someOf(nodes.map(({ name }) => name))}, for up to ${drainTimeout} s`);
    await recordDrained(session, ids);
    const drain = { DrainSpec: { Deadline: drainTimeout * 1e9 }, Meta: { message: 'Drover is taking this node out' } };
    const requests = ids.map((id) => drainRequest(id, drain));
    requireDone(api, await api.sendWithRetry('drain', requests));
  });
  await session.once('drained', () => awaitEmpty(api, clients, drainTimeout + GRACE_SECONDS));
  await session.once('claims released', () => awaitReleaseOn(api, ids));
}

/**
 * Purges clients whose instances have ended, so that a replacement with the same id registers as a new, eligible node.
 */
export async function purgeClients(api: ServerApi, nodes: readonly Pick<Member, 'name'>[]): Promise<void> {
  const { session } = api;
  if (nodes.length === 0) return;
  const ids = nodes.map((node) => clientId(session, node));
  await session.once('purged', async () => requireDone(api, await api.sendWithRetry('purge', ids.map(purgeRequest))));
  await releaseClaimsOf(api, ids);
  const others = (await drainedIds(session)).filter((id) => !ids.includes(id));
  await session.record('drained', others);
}

/**
 * Ends the drains of clients whose change was abandoned, and of those that could not be purged for lack of a server.
 */
export async function endDrains(api: ServerApi): Promise<void> {
  const { session } = api;
  const ids = await drainedIds(session);
  await takeBackCopies(api, 'abandoned spare copies');
  if (ids.length === 0) return;
  const requests = ids.map((id) => drainRequest(id, { DrainSpec: null, MarkEligible: true }));
  requireDone(api, await api.sendWithRetry('end drains', requests));
  await session.record('drained', []);
}
