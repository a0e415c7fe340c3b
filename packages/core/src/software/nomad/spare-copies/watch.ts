import { NotYet } from '../../../model/progress.ts';
import { someOf } from '../../../text.ts';
import type { ServerApi } from '../../hashicorp/api.ts';
import type { Request } from '../../kit/http.ts';
import { observeJobs, type Observed } from '../jobs/observe.ts';
import { nameOf, pathOf } from '../ledger.ts';
import { jobSchema, type Job, type Loan } from './loans.ts';

/** This is the default `progress_deadline` of a deployment. */
const PATIENCE_SECONDS = 600;

export interface Seen {
  readonly loan: Loan;
  readonly job: Job;
  readonly observed: Observed;
}

/** Nomad refuses this if the job has changed since it was seen. */
export const scaleRequest = ({ loan, job }: Seen, group: string, count: number): Request => ({
  what: `scale the job ${nameOf(loan)}`,
  method: 'POST',
  path: pathOf('job', loan, '/scale'),
  body: {
    Count: count,
    Target: { Group: group },
    Message: 'Drover keeps spare copies while it replaces clients',
    JobModifyIndex: job.JobModifyIndex,
  },
});

export const lookAt = async (api: ServerApi, label: string, loans: readonly Loan[]): Promise<Seen[]> =>
  (await observeJobs(api, label, loans, jobSchema)).map(({ subject, ...seen }) => ({ loan: subject, ...seen }));

/** Repeats `attempt` while it gives jobs to wait for. The wait ends without them when its time is up. */
export async function awaitPatiently(api: ServerApi, label: string, attempt: () => Promise<Loan[]>): Promise<void> {
  const { session } = api;
  const seconds = Math.min(session.spec.nomad.drainTimeout, PATIENCE_SECONDS);
  const since = await session.once(`${label}: since`, () => Promise.resolve(session.now()));
  await session.poll(label, seconds + PATIENCE_SECONDS, async () => {
    const open = await attempt();
    if (open.length === 0 || session.now() >= since + seconds * 1000) return true;
    const message = `The new copies of ${someOf(open.map(nameOf))} are not healthy yet`;
    return new NotYet({ code: 'DRAIN_FAILED', message, hint: 'Look at those jobs, and apply again.' });
  });
}
