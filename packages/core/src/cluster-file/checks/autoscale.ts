import type { Problem } from '../../errors.ts';
import { inEachGroup, problem, type Findings } from '../../model/findings.ts';
import { childOf } from '../../model/paths.ts';
import type { ClusterSpec, GroupSpec } from '../../model/spec.ts';
import { isServer } from '../../software/registry.ts';

/** A spec with its defaults filled in has `min` as its `count`, and is accepted again. */
const isFilledIn = (written: unknown, group: GroupSpec): boolean =>
  childOf(written, 'count') === group.count &&
  Object.entries(group).every(([key, value]) => value === undefined || childOf(written, key) !== undefined);

function* checkGroup(group: GroupSpec, written: unknown): Findings {
  if (!group.autoscale) return;
  const { min, max } = group.autoscale;
  if (isServer(group))
    yield problem(
      ['autoscale'],
      'cannot be used on servers, which hold a quorum',
      'Give servers a count of 1, 3 or 5.',
    );
  else if ((childOf(written, 'count') ?? null) !== null && !isFilledIn(written, group))
    yield problem(['autoscale'], 'takes the place of `count`, and the group has both', 'Remove one of the two.');
  if (min > max)
    yield problem(['autoscale', 'min'], `is ${min}, which is above max (${max})`, 'Lower min, or raise max.');
}

/** `document` is the file as it was written, with `defaults` merged in. */
export const checkAutoscale = (spec: ClusterSpec, document: unknown): Problem[] =>
  inEachGroup(spec, (group, name) => checkGroup(group, childOf(childOf(document, 'groups'), name)));
