import { DroverError, type Failure } from '../../../errors.ts';
import { NotYet } from '../../../model/progress.ts';
import type { ServerApi } from '../../hashicorp/api.ts';
import { nameOf, same, type Ledger } from '../ledger.ts';
import { observation, takeObserved, whyUnplaced, withTaskLog, type Observed } from './observe.ts';
import { settle, type Submitted } from './submit.ts';

/** This wait allows a stopped job to free its resources, and a new client to find Consul. */
const PLACEMENT_SECONDS = 30;
/**
 * Nomad fails a deployment after 10 minutes without progress. This deadline covers rollouts that it does not end
 * itself.
 */
const ROLLOUT_SECONDS = 1800;

interface Verdict {
  readonly state: 'done' | 'unplaced' | 'rolling' | 'failed';
  readonly reason: string;
}

export function judge(job: Submitted, observed: Observed): Verdict {
  const deployment = observed.deployments.find(({ JobVersion }) => JobVersion === job.version);
  const reason = deployment?.StatusDescription ?? '';
  if (deployment?.Status === 'failed' || deployment?.Status === 'cancelled') return { state: 'failed', reason };
  const unplaced = whyUnplaced(observed);
  // Nomad also calls the deployment of a system job successful if the job fits on no client.
  const runs = observed.allocations.some(({ DesiredStatus }) => DesiredStatus === 'run');
  if (deployment?.Status === 'successful' && (runs || !unplaced)) return { state: 'done', reason: 'is deployed' };
  if (unplaced) return { state: 'unplaced', reason: unplaced };
  if (reason.includes('manual promotion'))
    return { state: 'done', reason: 'has canaries that wait for your promotion' };
  if (deployment) return { state: 'rolling', reason };
  const deferred = (until?: string | null): boolean => !!until && !until.startsWith('0001');
  if (observed.evaluations.some(({ Status, WaitUntil }) => Status === 'pending' && !deferred(WaitUntil))) {
    return { state: 'unplaced', reason: 'Nomad has not evaluated it yet' };
  }
  if (job.batch) return { state: 'done', reason: 'is scheduled' };
  const wanted = observed.allocations.filter(
    (one) => one.DesiredStatus === 'run' && !one.NextAllocation && one.JobVersion === job.version,
  );
  if (wanted.some(({ ClientStatus }) => ClientStatus === 'failed')) return { state: 'failed', reason: 'a task failed' };
  if (wanted.some(({ ClientStatus }) => ClientStatus === 'pending'))
    return { state: 'rolling', reason: 'a task has not started' };
  return { state: 'done', reason: 'is running' };
}

function explain(api: ServerApi, job: Submitted, observed: Observed, { state, reason }: Verdict): Promise<Failure> {
  const subject = `The job ${nameOf(job)} (${job.source})`;
  const hint = 'The cluster is usable. Correct the job or add what it needs, and apply again.';
  if (state === 'unplaced') {
    return Promise.resolve({ code: 'JOB_NOT_PLACED', message: `${subject} cannot be placed: ${reason}`, hint });
  }
  const own = observed.allocations.filter(({ JobVersion }) => JobVersion === job.version);
  const suspect = own.find(({ ClientStatus }) => ClientStatus !== 'running') ?? own[0];
  return withTaskLog(
    api,
    job,
    { code: 'JOB_FAILED', message: `${subject} did not become healthy: ${reason}`, hint },
    suspect,
  );
}

/** Waits until no job is in one of the states given. Those that are done are recorded, and not looked at again. */
async function awaitNone(
  api: ServerApi,
  ledger: Ledger,
  jobs: readonly Submitted[],
  states: Verdict['state'][],
  seconds: number,
): Promise<void> {
  const label = `jobs ${states.join(' or ')}`;
  await api.session.poll(`nomad: no ${label}`, seconds, async () => {
    const open = jobs.filter((job) => ledger.jobs.find(same(job))?.digest !== job.digest);
    const answers = await api.sendWithRetry(label, open.flatMap(observation));
    const judged = open.map((job) => {
      const observed = takeObserved(api, answers);
      return { job, observed, verdict: judge(job, observed) };
    });
    const done = judged.filter(({ verdict }) => verdict.state === 'done');
    for (const { job, verdict } of done) await api.session.report(`The job ${nameOf(job)} ${verdict.reason}`);
    await settle(
      ledger,
      done.map(({ job }) => job),
      'done',
    );

    const failed = judged.find(({ verdict }) => verdict.state === 'failed');
    if (failed) {
      const failure = await explain(api, failed.job, failed.observed, failed.verdict);
      await settle(ledger, [failed.job], 'failed');
      throw new DroverError(failure);
    }
    const waiting = judged.find(({ verdict }) => states.includes(verdict.state));
    if (!waiting) return true;
    const { job, observed, verdict } = waiting;
    const state = verdict.state === 'unplaced' ? 'placed' : 'healthy';
    return new NotYet(
      () => explain(api, job, observed, verdict),
      `The job ${nameOf(job)} is not ${state}: ${verdict.reason}`,
    );
  });
}

export async function awaitRollouts(api: ServerApi, ledger: Ledger, jobs: readonly Submitted[]): Promise<void> {
  await settle(
    ledger,
    jobs.filter((job) => job.detach),
    'done',
  );
  await api.session.once('nomad: jobs placed', () =>
    awaitNone(api, ledger, jobs, ['unplaced'], PLACEMENT_SECONDS).then(() => true),
  );
  await awaitNone(api, ledger, jobs, ['unplaced', 'rolling'], ROLLOUT_SECONDS);
}
