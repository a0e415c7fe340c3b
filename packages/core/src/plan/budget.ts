import { portion } from '../model/fields/share.ts';
import type { GroupSpec } from '../model/spec.ts';
import { poolOf } from '../software/registry.ts';

/** Gives the most temporary nodes that the file allows a group of `size` nodes, or undefined if it leaves that to Drover. */
export const surgeLimit = ({ maxSurge }: GroupSpec, size: number): number | undefined =>
  maxSurge === undefined ? undefined : Math.ceil(portion(maxSurge, size));

/** Gives the most nodes of a group of `size` that may be out of service at once. */
export function unavailableLimit(group: GroupSpec, size: number): number {
  const usual = surgeLimit(group, size) || (poolOf(group) === undefined ? 1 : '10%');
  return Math.max(1, Math.floor(portion(group.maxUnavailable ?? usual, size)));
}

/**
 * Tests whether `maxUnavailable` differs only in how its default is spelled. Release 0.1 wrote 1 into every spec that
 * left it out, so a file without it is no edit of such a spec.
 */
export function onlySpellsDefault(was: GroupSpec, is: GroupSpec): boolean {
  if (is.maxUnavailable === undefined && was.maxUnavailable === 1) return true;
  const before = unavailableLimit({ ...is, maxUnavailable: was.maxUnavailable }, is.count);
  return [was, is].some((one) => one.maxUnavailable === undefined) && before === unavailableLimit(is, is.count);
}
