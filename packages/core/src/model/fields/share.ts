import * as z from 'zod';
import { integer, matching } from './scalars.ts';

/** A number of a group's nodes, or a percentage of them such as `25%`. */
export type Share = number | string;

export const share = (least: 0 | 1): z.ZodType<Share, unknown> =>
  z.union([
    integer(least),
    matching(
      least === 0 ? /^(100|[1-9]?\d)%$/ : /^(100|[1-9]\d?)%$/,
      'a number of nodes or a percentage',
      `Give a whole number from ${least}, or a percentage from ${least}% to 100%.`,
    ),
  ]);

/** Gives a share of `total` nodes, which may have a fraction. */
export const portion = (given: Share, total: number): number =>
  typeof given === 'number' ? given : (parseInt(given) * total) / 100;
