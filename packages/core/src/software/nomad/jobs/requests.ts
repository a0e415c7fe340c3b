import type { Request } from '../../kit/http.ts';
import { nameOf, pathOf, type Scoped } from '../ledger.ts';

export const showRequest = (job: Scoped): Request => ({
  what: `show the job ${nameOf(job)}`,
  path: pathOf('job', job),
});

export const stopRequest = (job: Scoped, purge = false): Request => ({
  what: `stop the job ${nameOf(job)}`,
  method: 'DELETE',
  path: `${pathOf('job', job)}${purge ? '&purge=true' : ''}`,
});

/** Has Nomad place what a job lacks now, without the delay that follows a failure. */
export const evaluateRequest = (job: Scoped): Request => ({
  what: `evaluate the job ${nameOf(job)}`,
  method: 'POST',
  path: pathOf('job', job, '/evaluate'),
  body: { JobID: job.id, EvalOptions: { ForceReschedule: true } },
});

/** Takes a job back to its `version`. With `from`, Nomad refuses unless that is the job's current version. */
export const revertRequest = (what: string, job: Scoped & { readonly version: number }, from?: number): Request => ({
  what,
  method: 'POST',
  path: pathOf('job', job, '/revert'),
  body: { JobID: job.id, JobVersion: job.version, EnforcePriorVersion: from },
});

/** Nomad finds an allocation by its id alone, whatever its namespace. */
export const stopAllocationRequest = ({ ID }: { readonly ID: string }): Request => ({
  what: `stop the allocation ${ID}`,
  method: 'POST',
  path: `/v1/allocation/${ID}/stop`,
});
