import * as z from 'zod';
import { digest } from '../../../digest.ts';
import { DroverError } from '../../../errors.ts';
import type { Cluster } from '../../../model/cluster.ts';
import { httpAction, reasonIn } from '../../hashicorp/api.ts';
import { remoteOf } from '../../hashicorp/joining/remote.ts';
import { managementToken } from '../../hashicorp/joining/trust.ts';
import { apiNodes } from '../../hashicorp/servers.ts';
import { membersWhere } from '../../kit/groups.ts';
import { bodyOf, parseJson, type Answer, type Request } from '../../kit/http.ts';
import type { Ask, Demand, Leeway, Scaling } from '../../kit/scaling.ts';
import type { ClusterSecrets } from '../../kit/secrets.ts';
import { NOMAD } from '../agent.ts';
import {
  allocationSchema,
  clientSchema,
  jobOf,
  jobSchema,
  takesWork,
  type Allocation,
  type Client,
  type Job,
} from '../fit.ts';
import { clientId } from '../health.ts';
import { pathOf } from '../ledger.ts';
import { LIST_ALLOCATIONS, LIST_CLIENTS, showJob } from '../load.ts';
import { isNomadClient } from '../roles.ts';
import { growthFor } from './growth.ts';
import { idleAmong, workIn } from './idle.ts';
import { volumeSchema, type Waiting } from './suits.ts';
import { isSystem, templateOf } from './template.ts';

/** Each job takes calls of its own, and the server must answer them all within seconds. */
const MOST_WAITING = 50;
const MOST_RUNNING = 100;

const evaluation = z.object({ Namespace: z.string(), JobID: z.string(), Type: z.string().nullish() });
const summary = z.object({ Summary: z.record(z.string(), z.object({ Queued: z.number() })) });
const details = z.object({ Attributes: z.record(z.string(), z.string()) });

type JobId = Pick<Allocation, 'Namespace' | 'JobID'>;
type Subject = Cluster & { readonly secrets: ClusterSecrets };
type Named = Client & { readonly name?: string };

const LIST_BLOCKED: Request = { what: 'list its evaluations', path: '/v1/evaluations?namespace=*&status=blocked' };
const LIST_VOLUMES: Request = { what: 'list its volumes', path: '/v1/volumes?type=csi&namespace=*' };
const showClient = ({ ID }: Client): Request => ({ what: 'show a client', path: `/v1/node/${ID}` });
const showSummary = ({ Namespace, JobID }: JobId): Request => ({
  what: `sum up the job ${JobID}`,
  path: pathOf('job', { namespace: Namespace, id: JobID }, '/summary'),
});

const distinct = (all: readonly JobId[]): JobId[] => [...new Map(all.map((one) => [jobOf(one), one])).values()];

const read = <T>(answer: Answer | undefined, schema: z.ZodType<T>): T =>
  bodyOf(answer, schema, (refused) => {
    const message = `Nomad could not ${refused.what}: ${reasonIn(refused).slice(0, 300)}`;
    return new DroverError({ code: 'AGENT_REFUSED', message, hint: 'Check that its servers are healthy.' });
  });

/** Makes the calls in one round trip, and gives the function that finds each one's answer. */
async function call(
  cluster: Subject,
  ask: Ask,
  requests: readonly Request[],
): Promise<(request: Request) => Answer | undefined> {
  const token = managementToken(NOMAD, cluster.spec, cluster.secrets);
  const actions = requests.map((request) => httpAction(NOMAD, token, request));
  const results = actions.length > 0 ? await ask(`demand ${digest(requests)}`, actions) : [];
  const answers = new Map(
    requests.map(({ path, what }, at) => [path, { what, status: 0, output: '', ...results[at] }]),
  );
  return ({ path }) => answers.get(path);
}

/** Orders the clients that may go: those that were idle, and then those with the least work. */
function candidatesAmong(
  clients: readonly Named[],
  work: ReadonlyMap<string, Allocation[]>,
  { removable, wasIdle }: Leeway,
): Named[] {
  const byName = new Map(clients.map((client) => [client.name, client]));
  const weightOf = ({ ID, name = '' }: Named): number => (wasIdle.has(name) ? -1 : (work.get(ID)?.length ?? 0));
  return removable
    .flatMap((name) => byName.get(name) ?? [])
    .filter((one) => takesWork(one) && (work.get(one.ID) ?? []).every(({ JobType }) => JobType === 'service'))
    .sort((a, b) => weightOf(a) - weightOf(b));
}

function waitingIn(job: Job, answer: Answer | undefined): Waiting[] {
  const counts = parseJson(answer?.output ?? '', summary)?.Summary ?? {};
  return job.TaskGroups.map((group) => ({ job, group, count: counts[group.Name]?.Queued ?? 0 })).filter(
    ({ count }) => count > 0,
  );
}

/** Takes one round trip, and a second if any job waits or would have to move. */
async function demand(cluster: Subject, leeway: Leeway, ask: Ask): Promise<Demand> {
  const listing = await call(cluster, ask, [LIST_BLOCKED, LIST_CLIENTS, LIST_ALLOCATIONS]);
  const members = new Map(membersWhere(cluster, isNomadClient).map((node) => [clientId(cluster, node), node]));
  const clients = read(listing(LIST_CLIENTS), z.array(clientSchema)).map((client): Named => {
    const { name, group, zone } = members.get(client.ID) ?? {};
    return { ...client, name, group, zone };
  });
  const allocations = read(listing(LIST_ALLOCATIONS), z.array(allocationSchema));
  const evaluations = read(listing(LIST_BLOCKED), z.array(evaluation));
  // A system job runs on whatever clients there are, so it asks for none.
  const blocked = distinct(evaluations.filter(({ Type }) => !isSystem(Type))).slice(0, MOST_WAITING);
  const work = workIn(allocations);
  const candidates = candidatesAmong(clients, work, leeway);
  const moving = distinct(candidates.flatMap(({ ID }) => work.get(ID) ?? [])).slice(0, MOST_RUNNING);
  const groups = Object.entries(cluster.spec.groups).filter(([, group]) => group.autoscale && isNomadClient(group));
  const samples = groups.flatMap(([name]) => clients.find((one) => one.group === name && takesWork(one)) ?? []);

  const named = distinct([...blocked, ...moving]).map(showJob);
  const forGrowth = blocked.length > 0 ? [...blocked.map(showSummary), ...samples.map(showClient), LIST_VOLUMES] : [];
  const shown = await call(cluster, ask, [...named, ...forGrowth]);
  const jobsAmong = (ids: readonly JobId[]): Job[] =>
    ids.map((id) => shown(showJob(id))).flatMap((answer) => (answer?.status === 404 ? [] : read(answer, jobSchema)));
  const waiting = jobsAmong(blocked).flatMap((job) =>
    waitingIn(job, shown(showSummary({ Namespace: job.Namespace, JobID: job.ID }))),
  );
  const templates = groups.map(([name, group]) => {
    const client = samples.find((one) => one.group === name);
    const attributes = client && parseJson(shown(showClient(client))?.output ?? '', details)?.Attributes;
    const own = allocations.filter(({ NodeID }) => NodeID === client?.ID);
    return templateOf(cluster, name, group, client && { client, attributes, allocations: own });
  });
  const volumes = blocked.length > 0 ? read(shown(LIST_VOLUMES), z.array(volumeSchema)) : [];

  const { needed, ...growing } = growthFor({ templates, clients, allocations, volumes }, waiting, leeway);
  const namesOf = (some: readonly Named[]): string[] => some.flatMap(({ name }) => name ?? []);
  const idle = idleAmong(
    candidates.filter(({ group = '' }) => !needed.has(group)),
    { clients, allocations, jobs: jobsAmong(moving) },
    (leaving) => leeway.mayGo(namesOf(leaving)),
  );
  return { ...growing, idle: namesOf(idle) };
}

export const nomadScaling: Scaling = {
  scales: isNomadClient,
  isForeign: (spec) => remoteOf(NOMAD, spec) !== undefined && remoteOf(NOMAD, spec)?.cluster === undefined,
  servers: (cluster) => apiNodes(NOMAD, cluster),
  demand,
};
