import * as z from 'zod';
import { digest } from '../../../digest.ts';
import type { Failure } from '../../../errors.ts';
import type { ServerApi } from '../../hashicorp/api.ts';
import { succeeded, type Answer, type Request } from '../../kit/http.ts';
import { nameOf, pathOf, type Scoped } from '../ledger.ts';
import { showRequest } from './requests.ts';

const counts = z.record(z.string(), z.number()).nullish();
const shortfall = z.object({
  NodesEvaluated: z.number(),
  ConstraintFiltered: counts,
  ClassFiltered: counts,
  DimensionExhausted: counts,
  QuotaExhausted: z.array(z.string()).nullish(),
});
const evaluation = z.object({
  Status: z.string(),
  CreateIndex: z.number(),
  WaitUntil: z.string().nullish(),
  FailedTGAllocs: z.record(z.string(), shortfall).nullish(),
});
const deployment = z.object({ JobVersion: z.number(), Status: z.string(), StatusDescription: z.string() });
const taskState = z.object({
  Failed: z.boolean().nullish(),
  Events: z.array(z.object({ Type: z.string(), DisplayMessage: z.string() })).nullish(),
});
const allocation = z.object({
  ID: z.string(),
  NodeID: z.string(),
  NodeName: z.string(),
  JobVersion: z.number(),
  TaskGroup: z.string(),
  DesiredStatus: z.string(),
  ClientStatus: z.string(),
  DeploymentStatus: z.object({ Healthy: z.boolean().nullish() }).nullish(),
  NextAllocation: z.string().nullish(),
  TaskStates: z.record(z.string(), taskState).nullish(),
});

export type Allocation = z.output<typeof allocation>;

export interface Observed {
  /** The newest comes first. */
  readonly evaluations: z.output<typeof evaluation>[];
  readonly deployments: z.output<typeof deployment>[];
  readonly allocations: Allocation[];
}

/** The calls go in this order, so that the later answers include whatever a finished evaluation has made. */
export const observation = (job: Scoped): Request[] =>
  ['evaluations', 'deployments', 'allocations'].map((part) => ({
    what: `list the ${part} of ${nameOf(job)}`,
    path: pathOf('job', job, `/${part}`),
  }));

/** Takes the answers to one `observation` off the front of the list. */
export const takeObserved = (api: ServerApi, answers: Answer[]): Observed => ({
  evaluations: api.read(answers.shift(), z.array(evaluation)).sort((a, b) => b.CreateIndex - a.CreateIndex),
  deployments: api.read(answers.shift(), z.array(deployment)),
  allocations: api.read(answers.shift(), z.array(allocation)),
});

/** Shows and observes the jobs in one round trip. Leaves out those that are gone, or hidden from the token. */
export async function observeJobs<Subject extends Scoped, Job>(
  api: ServerApi,
  label: string,
  subjects: readonly Subject[],
  schema: z.ZodType<Job>,
): Promise<{ subject: Subject; job: Job; observed: Observed }[]> {
  const about = (subject: Subject): Request[] => [showRequest(subject), ...observation(subject)];
  const answers = await api.sendWithRetry(`${label} ${digest(subjects)}`, subjects.flatMap(about));
  return subjects.flatMap((subject) => {
    const [shown, ...rest] = answers.splice(0, about(subject).length);
    if (shown && !succeeded(shown) && shown.status < 500) return [];
    return [{ subject, job: api.read(shown, schema), observed: takeObserved(api, rest) }];
  });
}

/** Nomad's reasons for leaving some of the job unplaced, if it has. */
export function whyUnplaced({ evaluations, allocations }: Observed): string | undefined {
  const blocked = evaluations.some(({ Status }) => Status === 'blocked');
  // A system job that fits nowhere gets no blocked evaluation, and neither does one that merely skips some clients.
  const idle = !allocations.some(({ DesiredStatus }) => DesiredStatus === 'run');
  const explaining = blocked ? evaluations.find((one) => one.FailedTGAllocs) : idle ? evaluations[0] : undefined;
  const groups = Object.entries(explaining?.FailedTGAllocs ?? {}).map(([group, metric]) => {
    const each = (found: z.output<typeof counts>, words: (name: string) => string): string[] =>
      Object.entries(found ?? {}).map(
        ([name, nodes]) => `${words(name)} on ${nodes} of ${metric.NodesEvaluated} clients`,
      );
    const reasons = [
      ...(metric.NodesEvaluated === 0 ? ['no client is eligible in its datacenters and node pool'] : []),
      ...each(metric.ConstraintFiltered, (name) => `constraint "${name}" fails`),
      ...each(metric.DimensionExhausted, (name) => `"${name}" is exhausted`),
      ...(metric.QuotaExhausted ?? []).map((name) => `quota "${name}" is exhausted`),
    ];
    return `group "${group}": ${reasons.join(', ')}`;
  });
  return groups.length > 0 ? groups.join('; ') : blocked ? 'its evaluation is blocked' : undefined;
}

/** Adds an allocation's last events and the end of its task's output to a failure. */
export async function withTaskLog(
  api: ServerApi,
  job: Scoped,
  failure: Failure,
  suspect?: Allocation,
): Promise<Failure> {
  const tasks = Object.entries(suspect?.TaskStates ?? {});
  const [task, state] = tasks.find(([, { Failed }]) => Failed) ?? tasks[0] ?? [];
  if (!suspect || task === undefined) return failure;
  const query = { namespace: job.namespace, task, origin: 'end', offset: '1500', plain: 'true' };
  const outputs = await api.send(
    'task log',
    ['stdout', 'stderr'].map((type) => ({
      what: `show the ${type} of ${task}`,
      path: `/v1/client/fs/logs/${suspect.ID}?${new URLSearchParams({ ...query, type })}`,
    })),
  );
  const events = (state?.Events ?? []).slice(-6).map(({ Type, DisplayMessage }) => `${Type}: ${DisplayMessage}`);
  const log = [...events, ...outputs.filter(succeeded).map(({ output }) => output.trimEnd())]
    .filter(Boolean)
    .join('\n');
  return { ...failure, node: suspect.NodeName, log };
}
