import * as z from 'zod';
import { NotYet } from '../../../model/progress.ts';
import { reasonIn, type ServerApi } from '../../hashicorp/api.ts';
import { succeeded } from '../../kit/http.ts';
import { revertRequest, showRequest, stopRequest } from '../jobs/requests.ts';
import { nameOf, pathOf, same, type Ledger, type LedgerVolume, type Scoped, type StoppedJob } from '../ledger.ts';
import { listClaims } from './claims.ts';
import { refusal } from './volumes.ts';

const DEADLINE_SECONDS = 300;

const jobStubs = z.array(z.object({ ID: z.string(), Type: z.string(), Stop: z.boolean() }));
const jobDetails = z.object({
  ...{ Version: z.number(), Stop: z.boolean(), Type: z.string() },
  TaskGroups: z.array(
    z.object({
      Count: z.number().nullish(),
      Volumes: z.record(z.string(), z.object({ Type: z.string(), Source: z.string() })).nullish(),
    }),
  ),
});
const allocations = z.object({ Allocations: z.array(z.object({ ClientStatus: z.string() })).nullish() });

const holdersOf = async (api: ServerApi, volume: Scoped): Promise<readonly Scoped[] | undefined> =>
  (await listClaims(api)).find((claim) => same(volume)(claim.volume))?.jobs;

/** A service that keeps failing on damaged data holds no claim between its tries, and needs the restart most. */
async function usersOf(api: ServerApi, volume: LedgerVolume): Promise<StoppedJob[]> {
  const { namespace, id: source } = volume;
  const holders = (await holdersOf(api, volume)) ?? [];
  const [listing] = await api.sendWithRetry('jobs', [
    { what: 'list its jobs', path: `/v1/jobs?namespace=${namespace}` },
  ]);
  const jobs = api
    .read(listing, jobStubs)
    .map(({ ID, Type, Stop }) => ({ namespace, id: ID, Type, Stop, held: holders.some(({ id }) => id === ID) }))
    .filter(({ Type, Stop, held }) => !Stop && (held || Type === 'service' || Type === 'system'));
  const answers = await api.sendWithRetry('users', jobs.map(showRequest));
  return jobs.flatMap(({ id, held }, index) => {
    const { Version: version, Type, TaskGroups } = api.read(answers[index], jobDetails);
    const mounts = TaskGroups.flatMap(({ Count, Volumes }) => (Count === 0 ? [] : Object.values(Volumes ?? {})));
    const uses = held || mounts.some((one) => one.Type === 'csi' && one.Source === source);
    return uses ? [{ namespace, id, version, held, batch: Type.endsWith('batch') }] : [];
  });
}

/** Nomad lets nobody change the EBS volume behind an id, so the jobs stop and the id is deregistered. */
export async function deregister(api: ServerApi, ledger: Ledger, volume: LedgerVolume): Promise<void> {
  const { session } = api;
  const users = await session.once(`nomad: users of ${volume.id}`, () => usersOf(api, volume));
  volume.stopped = [...(volume.stopped ?? []).filter((job) => !users.some(same(job))), ...users];
  await ledger.save();
  await session.once(`nomad: stop for ${volume.id}`, async () => {
    await api.sendWithRetry(
      'stop users',
      users.map((job) => stopRequest(job)),
    );
    for (const job of users) await session.report(`Stopped the job ${nameOf(job)}, to swap its volume`);
  });
  await session.poll(`nomad: deregister ${volume.id}`, DEADLINE_SECONDS, async () => {
    const request = { what: 'deregister a volume', method: 'DELETE', path: pathOf('volume/csi', volume) } as const;
    const [gone] = (await holdersOf(api, volume)) ? [] : await api.send('deregister', [request]);
    if (gone && (succeeded(gone) || gone.output.includes('volume not found'))) return true;
    const hint = 'Look for an allocation that does not stop, then run the command again. It starts the jobs.';
    return new NotYet(refusal(volume, `is still in use${gone ? `: ${reasonIn(gone)}` : ''}`, hint).failure);
  });
}

/** Going back to the version before the stop keeps the job's source and settings as they were. */
async function start(api: ServerApi, volume: Scoped, jobs: readonly StoppedJob[]): Promise<void> {
  const answers = await api.sendWithRetry('stopped', jobs.map(showRequest));
  const due = jobs.filter((_, index) => answers[index]?.status !== 404 && api.read(answers[index], jobDetails).Stop);
  const reverts = due.map((job) => revertRequest(`start the job ${nameOf(job)}`, job));
  const refused = (await api.sendWithRetry('start', reverts)).find((answer) => !succeeded(answer));
  if (!refused) return;
  const hint = 'Start or purge that job yourself, and apply the file.';
  throw refusal(volume, `is restored, but Nomad could not ${refused.what}: ${reasonIn(refused)}`, hint);
}

async function awaitUse(api: ServerApi, volume: Scoped, jobs: readonly Scoped[]): Promise<void> {
  await api.session.poll(`nomad: use of ${volume.id}`, DEADLINE_SECONDS, async () => {
    const [answer] = await api.sendWithRetry('use', [
      { what: `show the volume ${nameOf(volume)}`, path: pathOf('volume/csi', volume) },
    ]);
    if (api.read(answer, allocations).Allocations?.some(({ ClientStatus }) => ClientStatus === 'running')) return true;
    const hint = 'See why with `nomad job status`. To go further back, restore again with --backup.';
    return new NotYet(
      refusal(volume, `is restored, but ${jobs.map(nameOf).join(', ')} does not run on it`, hint).failure,
    );
  });
}

/** The job that held the volume goes first, since the volume takes only one writer. */
export async function startStoppedJobs(api: ServerApi, ledger: Ledger, volume: LedgerVolume): Promise<void> {
  const { session } = api;
  const stopped = await session.once(`nomad: stopped for ${volume.id}`, () => Promise.resolve(volume.stopped ?? []));
  const jobs = stopped.toSorted((a, b) => Number(b.held) - Number(a.held));
  await session.once(`nomad: start for ${volume.id}`, () => start(api, volume, jobs));
  volume.stopped = undefined;
  await ledger.save();
  if (jobs.some(({ batch }) => !batch)) await awaitUse(api, volume, jobs);
  for (const job of jobs) await session.report(`Started the job ${nameOf(job)} again`);
  volume.swapping = undefined;
  await ledger.save();
}
