import { InvalidArgumentError, type Command } from 'commander';
import type { Context, Options } from './context.ts';

/** What the files that define commands share. */
export interface Kit {
  readonly program: Command;
  readonly context: Context;
  onCluster(name: string, summary: string): Command;
  /** A command's own options, with the global ones. */
  options<More>(given: More): Options & More;
}

export const JSON_FLAG = ['--json', 'print the result as JSON'] as const;
export const YES_FLAG = ['-y, --yes', 'do not ask for confirmation'] as const;

export function wholeNumber(text: string): number {
  if (/^[1-9]\d{0,4}$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Give a whole number from 1 to 99999.');
}
