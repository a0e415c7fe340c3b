import * as z from 'zod';
import { digest } from '../../../digest.ts';
import type { Member } from '../../../model/cluster.ts';
import { someOf } from '../../../text.ts';
import { reasonIn, type ServerApi } from '../../hashicorp/api.ts';
import { succeeded } from '../../kit/http.ts';
import { closeClients } from '../drain.ts';
import { allocationSchema, jobOf } from '../fit.ts';
import { clientId } from '../health.ts';
import { nameOf, same, type Scoped } from '../ledger.ts';
import { LIST_ALLOCATIONS, showJob } from '../load.ts';
import {
  groupsToLend,
  jobSchema,
  openLoans,
  saveLoans,
  standingOf,
  whyNoSpare,
  type Loan,
  type Standing,
} from './loans.ts';
import { takeBackCopies } from './take-back.ts';
import { awaitPatiently, lookAt, scaleRequest } from './watch.ts';

const reportNone = ({ session }: ServerApi, job: Scoped, reason: string): Promise<void> =>
  session.report(`The job ${nameOf(job)} moves without a spare copy, as ${reason}`);

async function loansFor(api: ServerApi, leaving: readonly string[]): Promise<Loan[]> {
  const [listed] = await api.sendWithRetry('copies to move', [LIST_ALLOCATIONS]);
  const moving = api
    .read(listed, z.array(allocationSchema))
    .filter(({ NodeID, JobType }) => JobType === 'service' && leaving.includes(NodeID));
  const byJob = [...Map.groupBy(moving, jobOf).values()];
  const requests = byJob.flatMap((copies) => copies.slice(0, 1).map(showJob));
  const shown = await api.sendWithRetry(`jobs to move ${digest(requests)}`, requests);

  const loans: Loan[] = [];
  for (const [index, copies] of byJob.entries()) {
    const [[first], answer] = [copies, shown[index]];
    if (!first || !answer || !succeeded(answer)) continue;
    const [job, scoped] = [api.read(answer, jobSchema), { namespace: first.Namespace, id: first.JobID }];
    const names = copies.map(({ TaskGroup }) => TaskGroup);
    const groups = groupsToLend(job, names);
    const without = job.TaskGroups.filter(
      ({ Name }) => names.includes(Name) && !groups.some(({ name }) => name === Name),
    );
    for (const group of without) {
      const subject = job.TaskGroups.length > 1 ? { ...scoped, id: `${scoped.id}.${group.Name}` } : scoped;
      await reportNone(api, subject, whyNoSpare(group) ?? 'too many of its groups move at once');
    }
    loans.push({ ...scoped, operation: api.session.operationId, version: job.Version, groups });
  }
  return loans.filter(({ groups }) => groups.length > 0);
}

/** Judges the jobs, and gives the next group of each its spare copies. */
async function scaleUp(
  api: ServerApi,
  loans: readonly Loan[],
  leaving: readonly string[],
): Promise<Map<Loan, Standing>> {
  const judged = (await lookAt(api, 'spare copies', loans)).map((seen) => ({
    seen,
    standing: standingOf(seen.loan, seen.job, seen.observed, leaving),
  }));
  const requests = judged.flatMap(({ seen, standing }) =>
    standing.state === 'due'
      ? scaleRequest(seen, standing.group.name, standing.group.count + standing.group.spare)
      : [],
  );
  const answers = await api.sendWithRetry(`scale ${digest(requests)}`, requests);
  return new Map(
    judged.map(({ seen: { loan }, standing }) => {
      const answer = standing.state === 'due' ? answers.shift() : undefined;
      // A conflict may be with this very request, sent twice. The next look tells.
      const isRefused = answer && !succeeded(answer) && !/active deployment|modify index/.test(answer.output);
      return [loan, isRefused ? { state: 'out', reason: `Nomad refuses one: ${reasonIn(answer)}` } : standing];
    }),
  );
}

/** Takes each job one step further, and gives those that are not there yet. */
async function advance(api: ServerApi, leaving: readonly string[]): Promise<Loan[]> {
  const loans = await openLoans(api.session);
  const undecided = loans.filter(({ relieves }) => !relieves);
  const open: Loan[] = [];
  const decided: Loan[] = [];
  for (const [loan, standing] of await scaleUp(api, undecided, leaving)) {
    if (standing.state === 'out') await reportNone(api, loan, standing.reason);
    if (standing.state === 'due' || standing.state === 'waiting') open.push(loan);
    else decided.push({ ...loan, relieves: standing.state === 'covered' ? [...leaving] : [] });
  }
  const updated = loans.map((loan) => decided.find(same(loan)) ?? loan);
  if (decided.length > 0) await saveLoans(api.session, updated);
  return open;
}

/** Returns once the services on these clients run in full on others too, and tells whether any does. */
export async function lendCopies(api: ServerApi, nodes: readonly Member[]): Promise<boolean> {
  const { session } = api;
  const leaving = nodes.map((node) => clientId(session, node));
  await session.once('earlier spare copies', () => takeBackCopies(api, 'earlier spare copies'));
  await session.once('closed', () => closeClients(api, leaving));
  await session.once('loans', async () => {
    const loans = await loansFor(api, leaving);
    await saveLoans(session, loans);
    if (loans.length > 0) await session.report(`Starting spare copies of ${someOf(loans.map(nameOf))}`);
  });
  await session.once('lent', () => awaitPatiently(api, 'spare copies', () => advance(api, leaving)));
  const loans = await openLoans(session);
  for (const loan of loans.filter(({ relieves }) => !relieves)) await reportNone(api, loan, 'none was healthy in time');
  return loans.some(({ relieves = [] }) => relieves.length > 0);
}
