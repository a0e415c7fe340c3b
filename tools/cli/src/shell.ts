import type { Target } from './context.ts';

/** One word for a POSIX shell. */
export const quote = (word: string): string =>
  /^[\w@%+:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;

/** A command that the user can paste, aimed at the same control plane as the one that is running. */
export function commandLine(target: Target, ...words: string[]): string {
  const options = (['profile', 'region', 'stack'] as const).flatMap((name) =>
    target[name] === undefined ? [] : [`--${name}`, target[name]],
  );
  return [target.command ?? 'drover', ...words, ...options].map(quote).join(' ');
}
