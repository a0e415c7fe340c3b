import * as z from 'zod';
import { NotYet } from '../../model/progress.ts';
import { counted } from '../../text.ts';
import { MESH } from '../consul/mesh.ts';
import { usesConsul } from '../consul/roles.ts';
import { ServerApi } from '../hashicorp/api.ts';
import { membersWhere } from '../kit/groups.ts';
import type { Request } from '../kit/http.ts';
import type { Revision } from '../kit/revisions.ts';
import type { Session } from '../kit/session.ts';
import { NOMAD } from './agent.ts';
import { clientId } from './health.ts';
import { isNomadClient } from './roles.ts';

/** A job with a sidecar or a gateway asks for Consul's revision too. */
export const JOBS_IN_MESH: Revision = {
  ...MESH,
  appliesTo: (group, spec, versions) => usesConsul(spec) && MESH.appliesTo(group, spec, versions),
  isNeededBy: ({ nomad }) => nomad.jobs.some(({ content }) => /\bconnect"?\s*:?\s*\{/i.test(content)),
};

/** Nomad gives these names to the tasks that it adds for the mesh. */
const PROXY_TASK = /^connect-(proxy|ingress|terminating|mesh)-/;

const allocation = z.object({
  ID: z.string(),
  Namespace: z.string(),
  JobID: z.string(),
  NodeID: z.string(),
  TaskStates: z.record(z.string(), z.object({ State: z.string(), Restarts: z.number() })).nullish(),
});

async function listProxies(api: ServerApi) {
  const { session } = api;
  const clients = new Set(membersWhere(session, isNomadClient).map((node) => clientId(session, node)));
  const query = new URLSearchParams({ namespace: '*', filter: 'ClientStatus matches "^running$"' });
  const [list] = await api.sendWithRetry('sidecars', [{ what: 'list its tasks', path: `/v1/allocations?${query}` }]);
  return api
    .read(list, z.array(allocation))
    .filter(({ NodeID }) => clients.has(NodeID))
    .flatMap(({ TaskStates, ...owner }) =>
      Object.entries(TaskStates ?? {})
        .filter(([task]) => PROXY_TASK.test(task))
        .map(([task, state]) => ({ ...owner, task, ...state })),
    );
}

type Proxy = Awaited<ReturnType<typeof listProxies>>[number];

const restart = ({ ID, Namespace, task }: Proxy): Request => ({
  what: `restart ${task}`,
  method: 'POST',
  path: `/v1/client/allocation/${ID}/restart?namespace=${Namespace}`,
  body: { TaskName: task },
});

/**
 * Envoy trusts the agent's gRPC port by the CA that it was started with, so it must start again once the nodes trust a
 * new one. Each job has one proxy down at a time. A proxy that does not come back is Nomad's to reschedule.
 */
export async function restartSidecars(session: Session): Promise<void> {
  if (!usesConsul(session.spec)) return;
  const api = new ServerApi(session, NOMAD);
  const keyOf = ({ ID, task }: Proxy): string => `${ID.slice(0, 13)}/${task}`;
  const restartsBefore = await session.once('nomad: sidecars', async () =>
    Object.fromEntries((await listProxies(api)).map((proxy) => [keyOf(proxy), proxy.Restarts])),
  );
  const total = Object.keys(restartsBefore).length;
  if (total === 0) return;
  await session.poll('nomad: sidecars restart', 120 + 30 * total, async () => {
    const known = (await listProxies(api)).filter((one) => keyOf(one) in restartsBefore && one.State !== 'dead');
    const isOld = (proxy: Proxy): boolean =>
      proxy.State === 'running' && proxy.Restarts === restartsBefore[keyOf(proxy)];
    const left = known.filter(isOld);
    if (left.length === 0) return true;
    const jobs = [...Map.groupBy(known, ({ Namespace, JobID }) => `${Namespace}/${JobID}`).values()];
    const next = jobs.flatMap((all) => (all.every(({ State }) => State === 'running') && all.find(isOld)) || []);
    await api.send('restart sidecars', next.map(restart));
    const message = `${counted(left.length, 'sidecar')} must still restart, such as ${left[0]?.task} of ${left[0]?.JobID}`;
    const hint = 'Fix or stop that job, and run the command again.';
    return new NotYet(() => Promise.resolve({ code: 'JOB_FAILED', message, hint }), message);
  });
}
