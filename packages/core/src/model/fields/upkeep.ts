import type * as z from 'zod';
import { copyTo } from './copy-to.ts';
import { explained, integer, matching, section } from './scalars.ts';

const UNIT_MS: Readonly<Record<string, number>> = { m: 60_000, h: 3_600_000, d: 86_400_000 };

/** Infinity for `never`. */
export const millisecondsIn = (period: string): number =>
  period === 'never' ? Infinity : Number.parseInt(period) * (UNIT_MS[period.slice(-1)] ?? NaN);

export const period = (pattern: RegExp, examples: string): z.ZodType<string, unknown> =>
  matching(pattern, 'a length of time', `Give minutes, hours or days, such as ${examples}.`);

export const backups = section({
  every: period(/^([1-9]\d{0,4}[mhd]|never)$/, '30m, 6h or 1d, or never')
    .default('1d')
    .describe('The time between backups, such as 30m, 6h or 1d; or `never`.'),
  keepDays: integer(1, 3650).default(14).describe('How long a backup is kept. A living cluster keeps its newest.'),
  copyTo: copyTo.optional().describe('Copies each whole backup out of the stack, [to survive its loss](../guides/region.md).'),
});

export const certificates = section({
  lifetime: period(/^[1-9]\d{0,4}[mhd]$/, '90d')
    // Apple's systems refuse a server certificate that lasts more than 825 days.
    .refine((value) => millisecondsIn(value) <= millisecondsIn('825d'), explained('is too long', 'Give at most 825d.'))
    .default('730d')
    .describe('Renewal comes at half of it. Less than 1d is for tests: it leaves no time to fix a failed renewal.'),
});
