import * as z from 'zod';
import { digest } from '../../../digest.ts';
import { DroverError, type Failure } from '../../../errors.ts';
import { NotYet } from '../../../model/progress.ts';
import { someOf } from '../../../text.ts';
import type { ServerApi } from '../../hashicorp/api.ts';
import { releaseEndedClaims } from '../csi/claims.ts';
import { observeJobs, whyUnplaced, withTaskLog, type Allocation, type Observed } from '../jobs/observe.ts';
import { evaluateRequest } from '../jobs/requests.ts';
import { nameOf } from '../ledger.ts';
import { jobOf, liveAllocations, type LiveAllocation } from './allocations.ts';

const DEADLINE_SECONDS = 600;
/** A job that is not being started after this long has no place in the cluster as it is now. */
const PLACEMENT_SECONDS = 60;
const EVALUATE_EVERY_SECONDS = 15;

/** A job of the backup, with the number of allocations that each of its groups ran. */
export const runningJob = z.object({ namespace: z.string(), id: z.string(), groups: z.record(z.string(), z.number()) });
export type RunningJob = z.output<typeof runningJob>;

const jobNow = z.object({
  Stop: z.boolean(),
  Type: z.string(),
  TaskGroups: z.array(z.object({ Name: z.string(), Count: z.number().default(1) })),
});

const isServing = (one: Allocation | LiveAllocation): boolean =>
  one.DesiredStatus === 'run' && one.ClientStatus === 'running' && one.DeploymentStatus?.Healthy !== false;

/** Leaves out batch jobs, which are meant to end, and allocations that a deployment has found unhealthy. */
export function runningJobs(allocations: readonly LiveAllocation[]): RunningJob[] {
  const jobs = new Map<string, RunningJob>();
  for (const one of allocations) {
    if (!isServing(one) || one.JobType.endsWith('batch')) continue;
    const job = jobs.get(nameOf(jobOf(one))) ?? { ...jobOf(one), groups: {} };
    job.groups[one.TaskGroup] = (job.groups[one.TaskGroup] ?? 0) + 1;
    jobs.set(nameOf(job), job);
  }
  return [...jobs.values()];
}

interface Shortfall {
  readonly job: RunningJob;
  readonly observed: Observed;
  /** Whether one of its groups runs nothing at all. */
  readonly isDown: boolean;
}

/** Finds the jobs that run less than they did, unless they have since been stopped or scaled down. */
async function findShortfalls(api: ServerApi, expected: readonly RunningJob[]): Promise<Shortfall[]> {
  const now = new Map(runningJobs(await liveAllocations(api)).map((job) => [nameOf(job), job.groups]));
  const suspects = expected.filter((job) =>
    Object.entries(job.groups).some(([name, then]) => (now.get(nameOf(job))?.[name] ?? 0) < then),
  );
  const seen = await observeJobs(api, 'observe', suspects, jobNow);
  return seen.flatMap(({ subject: job, job: { Stop, Type, TaskGroups }, observed }) => {
    if (Stop) return [];
    // An allocation may have started since the first listing, so the count comes from the answer that explains it.
    const count = (group: string): number =>
      observed.allocations.filter((one) => one.TaskGroup === group && isServing(one)).length;
    const short = TaskGroups.filter(
      ({ Name, Count }) => count(Name) < Math.min(job.groups[Name] ?? 0, Type === 'system' ? Infinity : Count),
    );
    if (short.length === 0) return [];
    return [{ job, observed, isDown: short.some(({ Name }) => count(Name) === 0) }];
  });
}

/** Finds an allocation that is starting, or has failed and awaits its replacement. */
const attemptIn = ({ observed }: Shortfall): Allocation | undefined =>
  observed.allocations.find(
    (one) => one.DesiredStatus === 'run' && !one.NextAllocation && /pending|failed/.test(one.ClientStatus),
  );

const reasonFor = ({ observed }: Shortfall): string => whyUnplaced(observed) ?? 'Nomad finds no client for it';

async function explain(api: ServerApi, first: Shortfall, all: readonly Shortfall[]): Promise<Failure> {
  const subject = `The job ${nameOf(first.job)} ran at the time of the backup, and`;
  const hint = `The state is restored. Fix or stop ${someOf(all.map(({ job }) => nameOf(job)))}, and run \`drover apply\`.`;
  const attempt = attemptIn(first);
  if (!attempt) return { code: 'JOB_NOT_PLACED', message: `${subject} cannot be placed: ${reasonFor(first)}`, hint };
  return withTaskLog(api, first.job, { code: 'JOB_FAILED', message: `${subject} does not start`, hint }, attempt);
}

/** Returns once the jobs run as they did. A job for which the cluster now has less room is only reported. */
export async function awaitJobs(api: ServerApi, expected: readonly RunningJob[]): Promise<void> {
  const { session } = api;
  const since = await session.once('restore: jobs since', () => Promise.resolve(session.now()));
  await session.poll('restore: jobs', DEADLINE_SECONDS, async () => {
    const waited = (session.now() - since) / 1000;
    const shortfalls = await findShortfalls(api, expected);
    const open = shortfalls.filter((one) => waited < PLACEMENT_SECONDS || attemptIn(one));
    const [first] = open;
    if (first) {
      await session.report(`Waiting for ${someOf(open.map(({ job }) => nameOf(job)))} to run again`);
      // Nomad does not try again by itself once a missing volume is back, and waits ever longer after a failure.
      const requests = open.map(({ job }) => evaluateRequest(job));
      const turn = `evaluate ${Math.floor(waited / EVALUATE_EVERY_SECONDS)}`;
      await session.once(turn, async () => {
        if (waited >= EVALUATE_EVERY_SECONDS) await releaseEndedClaims(api);
        await api.send(`${turn} ${digest(requests)}`, requests);
      });
      const reason = attemptIn(first) ? 'a task has not started' : reasonFor(first);
      return new NotYet(() => explain(api, first, open), `The job ${nameOf(first.job)} does not run: ${reason}`);
    }
    const down = shortfalls.filter(({ isDown }) => isDown);
    if (down[0]) throw new DroverError(await explain(api, down[0], down));
    for (const one of shortfalls) {
      await session.report(`The job ${nameOf(one.job)} runs fewer allocations than it did: ${reasonFor(one)}`);
    }
    return true;
  });
}
