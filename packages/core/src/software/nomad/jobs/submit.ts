import * as z from 'zod';
import { digest } from '../../../digest.ts';
import { DroverError } from '../../../errors.ts';
import type { Cluster } from '../../../model/cluster.ts';
import { reasonIn, type ServerApi } from '../../hashicorp/api.ts';
import { guestName, hasJoined } from '../../hashicorp/joining/remote.ts';
import { succeeded, type Request } from '../../kit/http.ts';
import { NOMAD } from '../agent.ts';
import { nameOf, pathOf, same, type Ledger, type LedgerJob, type Scoped } from '../ledger.ts';
import { stopRequest } from './requests.ts';
import type { ApiJob } from './source.ts';

export interface WantedJob extends Scoped {
  readonly role: LedgerJob['role'];
  readonly job: ApiJob;
  /** Messages call the job by this name. */
  readonly source: string;
  readonly detach: boolean;
  readonly policyOverride?: boolean;
}

export interface Submitted extends Omit<WantedJob, 'job'> {
  readonly digest: string;
  readonly version: number;
  /** This is true if the job's tasks are meant to end. */
  readonly batch: boolean;
}

const stubs = z.array(
  z.object({
    ID: z.string(),
    Namespace: z.string(),
    Stop: z.boolean(),
    Meta: z.record(z.string(), z.string()).nullish(),
  }),
);
const registered = z.object({ Version: z.number(), Type: z.string() });

/** The mark holds the job's own name, so a copy that a user makes under another name is not taken for Drover's. */
const MARK = 'drover_job';
const markOf = (cluster: Cluster, { namespace, id }: Scoped): string =>
  // The job of another cluster in the same Nomad must not be taken for this cluster's either.
  `${hasJoined(NOMAD, cluster.spec) ? `${guestName(cluster)}:` : ''}${namespace}/${id}`;

interface PresentJob extends Scoped {
  readonly ours: boolean;
  readonly stopped: boolean;
}

async function listJobs(api: ServerApi, label: string): Promise<PresentJob[]> {
  const [answer] = await api.sendWithRetry(label, [{ what: 'list its jobs', path: '/v1/jobs?namespace=*&meta=true' }]);
  return api.read(answer, stubs).map(({ ID: id, Namespace: namespace, Stop, Meta }) => ({
    namespace,
    id,
    stopped: Stop,
    ours: Meta?.[MARK] === markOf(api.session, { namespace, id }),
  }));
}

function registration(cluster: Cluster, wanted: WantedJob, failures: number): Request {
  // Nomad does not roll out a job again unless it differs from the one that failed.
  const Meta = {
    ...wanted.job.Meta,
    [MARK]: markOf(cluster, wanted),
    ...(failures > 0 && { drover_retry: String(failures) }),
  };
  const body = { Job: { ...wanted.job, Namespace: wanted.namespace, Meta }, PolicyOverride: wanted.policyOverride };
  return {
    what: `accept ${wanted.source}`,
    method: 'POST',
    path: `/v1/jobs?namespace=${encodeURIComponent(wanted.namespace)}`,
    body,
  };
}

/** Submits the jobs that are new, changed, stopped or not yet rolled out, and returns those. */
export async function submitJobs(
  api: ServerApi,
  ledger: Ledger,
  label: string,
  jobs: readonly WantedJob[],
): Promise<Submitted[]> {
  if (jobs.length === 0) return [];
  const present = await listJobs(api, `${label}: list`);
  const due = jobs.flatMap((wanted) => {
    const found = present.find(same(wanted));
    const known = ledger.jobs.find(same(wanted));
    if (found && (!found.ours || (known && (known.role === 'job') !== (wanted.role === 'job')))) {
      throw new DroverError({
        code: 'JOB_NAME_TAKEN',
        message: `${wanted.source} defines the job ${nameOf(wanted)}, but Nomad has another job of that name`,
        hint: `Rename one of them, or remove the other with \`nomad job stop -purge\`, and apply again.`,
      });
    }
    const current = digest(wanted.job);
    return found && !found.stopped && known?.digest === current
      ? []
      : [{ wanted, digest: current, failures: known?.failures ?? 0 }];
  });
  if (due.length === 0) return [];

  const intents = due.map(({ wanted: { namespace, id, role }, failures }) => ({ namespace, id, role, failures }));
  ledger.jobs = [...ledger.jobs.filter((job) => !intents.some(same(job))), ...intents];
  await ledger.save();

  const answers = await api.sendWithRetry(
    `${label}: submit`,
    due.flatMap(({ wanted, failures }) => [
      registration(api.session, wanted, failures),
      { what: `show ${wanted.source}`, path: pathOf('job', wanted) },
    ]),
  );
  return due.map(({ wanted: { job, ...wanted }, digest }, index) => {
    const answer = answers[2 * index];
    if (answer && !succeeded(answer)) {
      throw new DroverError({
        code: 'JOB_INVALID',
        message: `Nomad would not ${answer.what}: ${reasonIn(answer)}`,
        hint: 'Correct the job, and apply again. The cluster is unaffected.',
      });
    }
    const { Version, Type } = api.read(answers[2 * index + 1], registered);
    return { ...wanted, digest, version: Version, batch: Type.endsWith('batch') };
  });
}

/** Records how a rollout ended, so that the next apply leaves the job alone or tries it afresh. */
export async function settle(ledger: Ledger, jobs: readonly Submitted[], outcome: 'done' | 'failed'): Promise<void> {
  for (const job of jobs) {
    const entry = ledger.jobs.find(same(job));
    if (entry && outcome === 'done') entry.digest = job.digest;
    else if (entry) entry.failures++;
  }
  if (jobs.length > 0) await ledger.save();
}

export async function forgetJobs(ledger: Ledger, jobs: readonly Scoped[]): Promise<void> {
  ledger.jobs = ledger.jobs.filter((job) => !jobs.some(same(job)));
  if (jobs.length > 0) await ledger.save();
}

/** A job that a user has since replaced with their own is only forgotten. */
export async function stopJobs(
  api: ServerApi,
  ledger: Ledger,
  label: string,
  jobs: readonly Scoped[],
  purge = false,
): Promise<void> {
  if (jobs.length === 0) return;
  const present = await listJobs(api, `${label}: list`);
  const running = present.filter((job) => job.ours && (purge || !job.stopped) && jobs.some(same(job)));
  const refused = (
    await api.sendWithRetry(
      `${label}: stop`,
      running.map((job) => stopRequest(job, purge)),
    )
  ).find((answer) => !succeeded(answer));
  if (refused) throw api.refusal(refused);
  for (const job of running) await api.session.report(`Stopped the job ${nameOf(job)}`);
  await forgetJobs(ledger, jobs);
}
