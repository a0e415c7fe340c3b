import { ALL_CONSENTS, CONSENTS, type Change } from '@drover/core/model';
import { CliError, EXIT } from './errors.ts';

/** The flags of `apply` and `replace`. The API's query parameters have the same names. */
export type ChangeFlags = { readonly [Name in (typeof NAMES)[number]]?: boolean };

const NAMES = ['upgrade', 'updateNodes', ...ALL_CONSENTS.map((consent) => CONSENTS[consent].parameter)] as const;

export const queryOf = (flags: ChangeFlags): Record<string, string> =>
  Object.fromEntries(NAMES.filter((name) => flags[name]).map((name) => [name, 'true']));

export const neededFlags = (changes: readonly Change[], given: ChangeFlags = {}): string[] =>
  [...new Set(changes.flatMap(({ needs = [] }) => needs))]
    .filter((need) => !given[CONSENTS[need].parameter])
    .map((need) => `--${need}`);

/** The API would refuse too, but only after the user had said yes. */
export function requireFlags(changes: readonly Change[], given: ChangeFlags): void {
  const missing = neededFlags(changes, given);
  if (missing.length === 0) return;
  const hint = `If that is meant, run it again with ${missing.join(' ')}.`;
  const [code, title] = ['CONSENT_NEEDED', 'This plan loses data, swaps it for a blank disk or causes downtime.'];
  throw new CliError(EXIT.badInput, `${code}: ${title}`, hint, { code, title });
}
