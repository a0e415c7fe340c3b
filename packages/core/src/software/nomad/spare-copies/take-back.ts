import { digest } from '../../../digest.ts';
import { reasonIn, type ServerApi } from '../../hashicorp/api.ts';
import { succeeded, type Request } from '../../kit/http.ts';
import type { Allocation } from '../jobs/observe.ts';
import { revertRequest, stopAllocationRequest } from '../jobs/requests.ts';
import { nameOf } from '../ledger.ts';
import { copiesIn, hasFailed, isHealthy, lentIn, openLoans, raisedIn, saveLoans, type Loan } from './loans.ts';
import { awaitPatiently, lookAt, scaleRequest, type Seen } from './watch.ts';

/**
 * Unlike a lower count, a revert is taken during a deployment, and for all groups at once. The versions with spare copies
 * stay marked stable, as Nomad makes a version the current one when that mark is changed.
 */
const takeBackRequest = ({ loan, job }: Seen): Request =>
  revertRequest(`take the spare copies of the job ${nameOf(loan)} away`, loan, job.Version);

/** For jobs that cannot be reverted. No job may hold up a repair, so a count that Nomad will not lower is only named. */
async function lowerCounts(api: ServerApi, label: string, loans: readonly Loan[]): Promise<void> {
  const raised = (await lookAt(api, `${label}: raised`, loans))
    .filter(({ job }) => !job.Stop)
    .flatMap((seen) => raisedIn(seen.loan, seen.job).map((group) => ({ seen, ...group })));
  const requests = raised.map(({ seen, name, count }) => scaleRequest(seen, name, count));
  const answers = await api.sendWithRetry(`${label}: lower ${digest(requests)}`, requests);
  for (const [index, { seen, name, count }] of raised.entries()) {
    const [{ loan }, answer] = [seen, answers[index]];
    if (!answer || succeeded(answer)) continue;
    await api.session.report(
      `The job ${nameOf(loan)} keeps its spare copies: ${reasonIn(answer)}. Scale its group ${name} back to ${count}.`,
    );
  }
}

/** Puts the jobs back to their own counts, and keeps whatever else has been changed in them meanwhile. */
async function takeBack(api: ServerApi, label: string, loans: readonly Loan[]): Promise<void> {
  if (loans.length === 0) return;
  const seen = await lookAt(api, label, loans);
  const own = seen.filter(({ loan, job }) => lentIn(loan, job)?.length);
  const requests = own.map(takeBackRequest);
  const answers = await api.sendWithRetry(`${label}: revert ${digest(requests)}`, requests);
  const refused = answers.flatMap((answer, index) => (succeeded(answer) ? [] : (own[index] ?? [])));
  // The higher count of a changed job is known to be Drover's only if the spare copies have been seen to run.
  const changed = seen.filter(({ loan, job }) => !lentIn(loan, job) && loan.relieves?.length);
  const left = [...refused, ...changed].map(({ loan }) => loan);
  await lowerCounts(api, label, left);
  await saveLoans(api.session, []);
}

export const takeBackCopies = async (api: ServerApi, label: string): Promise<void> =>
  takeBack(api, label, await openLoans(api.session));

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
  const covered = loans.filter(({ operation, relieves }) => operation === session.operationId && relieves?.length);
  const look = async (label: string): Promise<Seen[]> =>
    (await lookAt(api, label, covered)).filter(({ loan, job }) => lentIn(loan, job));
  await session.once('relieved', async () => {
    const seen = await look('relieved copies');
    const requests = seen.flatMap(relievedIn).map(stopAllocationRequest);
    const answers = await api.sendWithRetry(`relieve ${digest(requests)}`, requests);
    const refused = answers.find((answer) => !succeeded(answer) && answer.status !== 404);
    if (refused) throw api.refusal(refused);
  });
  const unsettled = async (): Promise<Loan[]> => (await look('successors')).filter(isUnsettled).map(({ loan }) => loan);
  await session.once('successors', () => awaitPatiently(api, 'successors', unsettled));
  await takeBack(api, 'handed over', loans);
}
