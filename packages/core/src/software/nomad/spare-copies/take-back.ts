import { digest } from '../../../digest.ts';
import type { ServerApi } from '../../hashicorp/api.ts';
import { succeeded, type Request } from '../../kit/http.ts';
import type { Allocation } from '../jobs/observe.ts';
import { nameOf, pathOf } from '../ledger.ts';
import { copiesIn, hasFailed, isHealthy, lentIn, openLoans, saveLoans, type Loan } from './loans.ts';
import { awaitPatiently, lookAt, type Seen } from './watch.ts';

/**
 * Unlike a lower count, a revert is taken during a deployment, and for all groups at once. The versions with spare copies
 * stay marked stable, as Nomad makes a version the current one when that mark is changed.
 */
const revertRequest = ({ loan, job }: Seen): Request => ({
  what: `take the spare copies of the job ${nameOf(loan)} away`,
  method: 'POST',
  path: pathOf('job', loan, '/revert'),
  body: { JobID: loan.id, JobVersion: loan.version, EnforcePriorVersion: job.Version },
});

/** Puts the jobs back to their own counts. One that someone else has changed meanwhile keeps what they gave it. */
export async function takeBackCopies(api: ServerApi, label: string): Promise<void> {
  const loans = await openLoans(api.session);
  if (loans.length === 0) return;
  const seen = await lookAt(api, label, loans);
  const requests = seen.filter(({ loan, job }) => lentIn(loan, job)?.length).map(revertRequest);
  const answers = await api.sendWithRetry(`${label}: revert ${digest(requests)}`, requests);
  const refused = answers.find((answer) => !succeeded(answer) && !/enforcing version/i.test(answer.output));
  if (refused) throw api.refusal(refused);
  await saveLoans(api.session, []);
}

const stopRequest = ({ namespace }: Loan, { ID }: Allocation): Request => ({
  what: `stop the allocation ${ID}`,
  method: 'POST',
  path: `/v1/allocation/${ID}/stop?namespace=${encodeURIComponent(namespace)}`,
});

const relievedIn = ({ loan, observed }: Seen): Allocation[] =>
  copiesIn(observed, loan).filter(({ NodeID }) => loan.relieves?.includes(NodeID));

/** The lower count stops the copies with the highest numbers, healthy or not, so all that have a place must be. */
const isUnsettled = (seen: Seen): boolean =>
  relievedIn(seen).length > 0 || copiesIn(seen.observed, seen.loan).some((one) => !isHealthy(one) && !hasFailed(one));

/** Stops the copies that spare ones have relieved. A drain would wait for successors, which may have no room. */
export async function handOverCopies(api: ServerApi): Promise<void> {
  const { session } = api;
  const loans = await openLoans(session);
  if (loans.length === 0) return;
  const covered = loans.filter(({ relieves = [] }) => relieves.length > 0);
  const look = async (label: string): Promise<Seen[]> =>
    (await lookAt(api, label, covered)).filter(({ loan, job }) => lentIn(loan, job));
  await session.once('relieved', async () => {
    const seen = await look('relieved copies');
    const requests = seen.flatMap((one) => relievedIn(one).map((copy) => stopRequest(one.loan, copy)));
    const answers = await api.sendWithRetry(`relieve ${digest(requests)}`, requests);
    const refused = answers.find((answer) => !succeeded(answer) && answer.status !== 404);
    if (refused) throw api.refusal(refused);
  });
  const unsettled = async (): Promise<Loan[]> => (await look('successors')).filter(isUnsettled).map(({ loan }) => loan);
  await session.once('successors', () => awaitPatiently(api, 'successors', unsettled));
  await takeBackCopies(api, 'handed over');
}
