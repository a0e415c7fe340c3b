import * as z from 'zod';
import { digest } from '../../../digest.ts';
import type { Member } from '../../../model/cluster.ts';
import { NotYet } from '../../../model/progress.ts';
import { counted } from '../../../text.ts';
import { isTransient, type ServerApi } from '../../hashicorp/api.ts';
import { unitOf } from '../../hashicorp/product.ts';
import { succeeded } from '../../kit/http.ts';
import type { Session } from '../../kit/session.ts';
import { NOMAD } from '../agent.ts';
import { clientId } from '../health.ts';
import { evaluateRequest, stopAllocationRequest } from '../jobs/requests.ts';
import { nameOf, type Scoped } from '../ledger.ts';
import { LIVE_STATUS } from '../names.ts';

/** After a restore, Nomad gives a client that it cannot reach five minutes before it counts its allocations as lost. */
const DEADLINE_SECONDS = 420;

const allocation = z.object({
  ID: z.string(),
  Namespace: z.string(),
  JobID: z.string(),
  JobType: z.string(),
  TaskGroup: z.string(),
  NodeID: z.string(),
  NodeName: z.string(),
  DesiredStatus: z.string(),
  ClientStatus: z.string(),
  CreateIndex: z.number(),
  DeploymentStatus: z.object({ Healthy: z.boolean().nullish() }).nullish(),
});
const folder = z.array(z.object({ Name: z.string() }));

export type LiveAllocation = z.output<typeof allocation>;

export const jobOf = ({ Namespace, JobID }: LiveAllocation): Scoped => ({ namespace: Namespace, id: JobID });

export async function allocationsIn(api: ServerApi, states: string): Promise<LiveAllocation[]> {
  const filter = encodeURIComponent(`ClientStatus matches "${states}"`);
  const [listed] = await api.sendWithRetry(`${states} allocations`, [
    { what: 'list its allocations', path: `/v1/allocations?namespace=*&task_states=false&filter=${filter}` },
  ]);
  return api.read(listed, z.array(allocation));
}

/** Lists the allocations that the servers believe to be on a client. */
export const liveAllocations = (api: ServerApi): Promise<LiveAllocation[]> => allocationsIn(api, LIVE_STATUS);

/** Tasks keep running while their agent restarts. */
export async function restartAgents(session: Session, nodes: readonly Member[]): Promise<void> {
  const actions = [{ do: 'unit', name: unitOf(NOMAD), state: 'restarted' } as const];
  await session.run(
    'restart agents',
    nodes.map((node) => ({ node, actions })),
  );
}

/** The backup caught it starting. Its client has since told the lost servers how that ended, and a drain would wait for it. */
const isUnsettled = ({ JobType, ClientStatus, DeploymentStatus }: LiveAllocation): boolean =>
  JobType === 'service'
    ? typeof DeploymentStatus?.Healthy !== 'boolean'
    : JobType === 'system' && ClientStatus === 'pending';

/** A client collects only an allocation that has ended. After that, one really runs only if a task has a folder. */
async function findMissing(api: ServerApi, newest: number): Promise<LiveAllocation[] | NotYet> {
  const restored = (await liveAllocations(api)).filter(({ CreateIndex }) => CreateIndex <= newest);
  const answers = await api.send(
    `look for ${digest(restored.map(({ ID }) => ID))}`,
    restored.flatMap(({ ID, NodeName }) => [
      { what: `reach ${NodeName}`, path: `/v1/client/allocation/${ID}/gc` },
      { what: `reach ${NodeName}`, path: `/v1/client/fs/ls/${ID}` },
    ]),
  );
  const unreachable = answers.find((answer) => isTransient(answer) || /no path to node/i.test(answer.output));
  if (unreachable) return api.notYet(unreachable);
  return restored.filter((one, index) => {
    if (isUnsettled(one)) return true;
    const listed = answers[2 * index + 1];
    if (listed && /no such file|unknown allocation/i.test(listed.output) && !succeeded(listed)) return true;
    return api.read(listed, folder).every(({ Name }) => Name === 'alloc');
  });
}

/**
 * The restored servers count as running some allocations that have since ended. A client never says so again, and never
 * starts one that it is handed as running. This stops them, so that Nomad replaces them. Those that do run are left alone,
 * unless the backup caught them starting.
 */
export async function replaceMissingAllocations(api: ServerApi, newest: number): Promise<void> {
  const { session } = api;
  const jobs = await session.once('restore: missing', async () => {
    const missing = await session.poll('restore: find missing', DEADLINE_SECONDS, () => findMissing(api, newest));
    if (missing.length === 0) return [];
    await session.report(`Replacing ${counted(missing.length, 'allocation')} that ended or started since the backup`);
    return [...new Map(missing.map(jobOf).map((job) => [nameOf(job), job])).values()];
  });
  if (jobs.length === 0) return;
  await session.poll('restore: stop missing', DEADLINE_SECONDS, async () => {
    const missing = await findMissing(api, newest);
    if (missing instanceof NotYet) return missing;
    const [first] = missing;
    if (!first) return true;
    // Only once an agent has forgotten an allocation that it has collected does it confirm the stop.
    const holders = session.members.filter((node) => missing.some(({ NodeID }) => NodeID === clientId(session, node)));
    await session.once('restore: restart holders', () => restartAgents(session, holders));
    const stops = missing.filter(({ DesiredStatus }) => DesiredStatus === 'run').map(stopAllocationRequest);
    await api.send(`stop ${digest(stops)}`, stops);
    const message = `${first.NodeName} does not confirm that the allocation ${first.ID} of ${first.JobID} has ended`;
    const holder = holders.find(({ name }) => name === first.NodeName);
    return api.waitingFor(holder, 'JOB_FAILED', message);
  });
  // Nomad does not replace a system job's allocation by itself.
  await api.sendWithRetry('evaluate', jobs.map(evaluateRequest));
}
