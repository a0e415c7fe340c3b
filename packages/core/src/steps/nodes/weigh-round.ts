import type { Jobs } from '../../plan/batches.ts';
import { groupIn } from '../../plan/wanted.ts';
import type { Work } from '../../plan/work.ts';
import { poolOf } from '../../software/registry.ts';
import type { Link } from './context.ts';
import { loadOn } from './load.ts';

/** Chooses a round again by what its nodes run, so that no job loses all its copies or is left without room. */
export async function weighRound(link: Link, roundWith: (jobs: Jobs) => Work[]): Promise<Work[]> {
  const { spec } = link;
  const drained = (round: readonly Work[]): Work[] =>
    round.filter(
      ({ node, action, server, urgent, record }) =>
        action !== 'create' && !server && !urgent && !record?.condemned && poolOf(groupIn(spec, node.group)),
    );
  const maySurge = (round: readonly Work[]): string[] =>
    drained(round)
      .filter(({ node, action }) => action === 'replace' && groupIn(spec, node.group).maxSurge === undefined)
      .map(({ node }) => node.name);

  const first = roundWith({});
  if (drained(first).length < 2 && maySurge(first).length === 0) return first;
  const load = await loadOn(link);
  if (!load) return first;
  const { copies } = load;
  return roundWith({ copies, crowded: await load.crowded(maySurge(roundWith({ copies }))) });
}
