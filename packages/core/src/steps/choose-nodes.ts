import { DroverError } from '../errors.ts';
import type { Jump } from '../model/phases.ts';
import type { Jobs } from '../plan/batches.ts';
import { nextRound } from '../plan/rounds.ts';
import type { Situation } from '../plan/situation.ts';
import type { Work } from '../plan/work.ts';
import { softwareIn } from '../software/registry.ts';
import { someOf } from '../text.ts';
import { backUpBefore } from './backups/take.ts';
import { linkTo, type Link, type NodeContext } from './nodes/context.ts';
import { departuresOf } from './nodes/departures.ts';
import { sessionFor } from './nodes/session.ts';
import { settleKeys } from './nodes/settle-keys.ts';
import { weighRound } from './nodes/weigh-round.ts';
import { beginRound } from './operation/begin-round.ts';
import { requireConsent } from './operation/consent.ts';
import { situationOf, workIn } from './operation/situation.ts';
import { sickIn } from './operation/unwell.ts';

const VERB = { create: 'Adding', update: 'Updating', restart: 'Restarting', replace: 'Replacing', remove: 'Removing' };

async function leadersOf(link: Link): Promise<string[]> {
  const found = [];
  for (const software of softwareIn(link.spec))
    found.push(...((await software.rounds?.leaders(sessionFor(link, software))) ?? []));
  return found.map(({ name }) => name);
}

async function guard(link: Link, round: readonly Work[]): Promise<void> {
  const leaving = round.flatMap(({ record, action }) =>
    record && action !== 'create' ? [{ ...record, leaving: action }] : [],
  );
  const departures = departuresOf(link, leaving);
  if (departures.length === 0) return;
  for (const software of softwareIn(link.spec)) {
    await link.progress.once(`guard ${software.name}`, async () =>
      software.rounds?.guard(sessionFor(link, software), departures),
    );
  }
}

/** Finishes a rotation that was broken off. A cluster that cannot answer must still get its round. */
const settleIfPossible = (link: Link): Promise<void> =>
  link.progress.once('settled', () =>
    settleKeys(link).catch((error: unknown) => {
      if (!(error instanceof DroverError)) throw error;
      return link.progress.report(`The rotation of keys is still unfinished: ${error.message}`);
    }),
  );

const isAdded = ({ action, node }: Work): boolean => action === 'create' && node.surge === true;

/** A roll that is cancelled takes its surge nodes away before it stops. */
function stillToDo({ operation }: Link, work: readonly Work[]): readonly Work[] {
  const last = work.filter(({ node, urgent }) => urgent || node.surge);
  return operation.cancel && last.some(({ node }) => node.surge) ? last : work;
}

async function choose(link: Link, situation: Situation, all: readonly Work[]): Promise<Work[]> {
  const work = stillToDo(link, all);
  const choice =
    work.every(({ urgent }) => !urgent) && work.filter(({ server, record }) => server && record).length > 1;
  const leaders = new Set(choice ? await link.progress.once('leaders', () => leadersOf(link)) : []);
  const roundWith = (jobs: Jobs): Work[] => nextRound(situation, work, leaders, new Set(sickIn(link)), jobs);
  // What the nodes run changes only which clients go, and no quorum depends on that.
  await guard(link, roundWith({}));
  return weighRound(link, roundWith);
}

/** Picks the next nodes to change, and goes on only if the cluster can spare them. */
export async function chooseNodes(context: NodeContext): Promise<Jump | undefined> {
  const { progress } = context;
  return progress.once('chosen', async () => {
    const situation = await situationOf(context);
    const work = workIn(context, situation);
    if (work.length === 0) return 'Launch instances';
    const link = await linkTo(context);
    if (context.cluster.data.unsettled && !context.cluster.data.restoring) await settleIfPossible(link);
    // The choice is journaled, as a surge node that this step has already recorded would look like one left over.
    const { names, added } = await progress.once('round', async () => {
      const chosen = await choose(link, situation, work);
      await requireConsent(context, situation, chosen);
      const { added = [], others = [] } = Object.groupBy(chosen, (one) => (isAdded(one) ? 'added' : 'others'));
      return { names: others.map(({ node }) => node.name), added };
    });
    const byName = new Map(work.map((one) => [one.node.name, one]));
    const round = [...names.flatMap((name) => byName.get(name) ?? []), ...added];
    await backUpBefore(link, round);
    for (const [action, some] of Map.groupBy(round, (one) => one.action)) {
      await progress.report(`${VERB[action]} ${someOf(some.map(({ node }) => node.name))}: ${some[0]?.reason}`);
    }
    await beginRound(context, round);
    return undefined;
  });
}
