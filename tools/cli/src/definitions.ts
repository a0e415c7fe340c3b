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
export const VERBOSE_FLAG = ['--verbose', 'show all that a diagnosis has gathered'] as const;
export const YES_FLAG = ['-y, --yes', 'do not ask for confirmation'] as const;

/** Whatever else it held, such as "..", would change which route is called. */
export function pathSegment(value: string): string {
  if (/^[a-z0-9][\w.:-]*$/i.test(value) && !/\.(ya?ml|json)$/.test(value)) return value;
  throw new InvalidArgumentError('Give a name or id as "drover list" or "drover operations" shows it, not a file.');
}

export function portNumber(text: string): number {
  if (/^[1-9]\d*$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new InvalidArgumentError('Give a port from 1 to 65535.');
}

export function nodeAndPort(text: string): { node: string; port: number } {
  const [, node, port] = /^([^:]+):(.*)$/.exec(text) ?? [];
  if (node && port) return { node, port: portNumber(port) };
  throw new InvalidArgumentError('Give a node and a port, such as shop-app-1:8080.');
}

export function nodeCount(text: string): number {
  if (/^\d{1,6}$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Give a number of nodes, such as 0 or 3.');
}

export function wholeNumber(text: string): number {
  if (/^[1-9]\d{0,4}$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Give a whole number from 1 to 99999.');
}
