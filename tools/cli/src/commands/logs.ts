import { createClient } from '../api/client.ts';
import type { Context, Options } from '../context.ts';
import { CliError, EXIT } from '../errors.ts';
import { chosenNodes } from '../nodes.ts';
import { runOnNodes } from '../run-command.ts';
import { quote } from '../shell.ts';
import { exec } from './exec.ts';

interface LogsOptions extends Options {
  readonly unit?: string;
  readonly lines?: number;
  readonly follow?: boolean;
}

/** A line of `journalctl --output=json`. A message that is not text comes as bytes, and one over 4 KB as null. */
interface Entry {
  readonly __CURSOR: string;
  readonly __REALTIME_TIMESTAMP: string;
  readonly SYSLOG_IDENTIFIER?: string;
  readonly MESSAGE?: string | number[] | null;
}

/** SSM keeps the first 24,000 characters of output. */
const MAX_OUTPUT = 23_000;
/** A command waits this long on the node for new lines, so that a quiet journal costs few commands. */
const WAIT_SECONDS = 20;
const PAUSE_MS = 1000;
/** A node that reboots is out of SSM's reach for a minute or two. */
const PATIENCE_MS = 3 * 60_000;

const journalctl = ({ unit }: LogsOptions): string[] => [
  'journalctl',
  '--no-pager',
  ...(unit ? [`--unit=${unit}`] : []),
];
const lastLines = ({ lines = 100 }: LogsOptions): string => `--lines=${lines}`;

/** Prints as many whole entries as fit into one reply. The next command goes on after the last of them. */
function nextEntries(options: LogsOptions, cursor: string | undefined): string {
  const from = cursor === undefined ? lastLines(options) : `--after-cursor=${cursor}`;
  const read = [...journalctl(options), '--quiet', '--output=json', '--output-fields=MESSAGE,SYSLOG_IDENTIFIER', from];
  return `for _ in $(seq ${WAIT_SECONDS}); do
    ${read.map(quote).join(' ')} | LC_ALL=C awk '(n += length + 1) > ${MAX_OUTPUT} { exit } 1' | grep '' && break
    sleep 1
  done`;
}

function lineOf({ __REALTIME_TIMESTAMP, SYSLOG_IDENTIFIER: program = '-', MESSAGE }: Entry, json?: boolean): string {
  const time = new Date(Number(__REALTIME_TIMESTAMP) / 1000).toISOString();
  const message = Array.isArray(MESSAGE) ? Buffer.from(MESSAGE).toString() : (MESSAGE ?? '(too long to follow)');
  return json ? JSON.stringify({ time, program, message }) : `${time} ${program}: ${message}`;
}

async function follow(context: Context, name: string, node: string, options: LogsOptions): Promise<never> {
  const { clock, terminal } = context;
  const client = await createClient(context, options);
  const nodes = chosenNodes(await client.cluster(name), { node });
  let cursor: string | undefined;
  let answeredAt = -Infinity;
  for (;;) {
    const [result] = await runOnNodes(context, client, nodes, nextEntries(options, cursor), 3 * WAIT_SECONDS);
    const lines = result?.status === 0 ? result.stdout.split('\n').filter(Boolean) : [];
    // A pipeline hides the status of journalctl, which prints to standard error only when it fails.
    if (result?.status === 0 && (lines.length > 0 || !result.stderr)) answeredAt = clock.now();
    else if (clock.now() - answeredAt > PATIENCE_MS)
      throw new CliError(EXIT.failed, `The journal of ${node} cannot be read: ${result?.stderr.split('\n')[0]}`);
    for (const line of lines) {
      const entry = JSON.parse(line) as Entry;
      terminal.print(lineOf(entry, options.json));
      cursor = entry.__CURSOR;
    }
    const isBehind = (result?.stdout.length ?? 0) > MAX_OUTPUT / 2;
    if (!isBehind) await clock.sleep(PAUSE_MS);
  }
}

export function logs(context: Context, name: string, node: string, options: LogsOptions): Promise<void> {
  if (options.follow) return follow(context, name, node, options);
  const words = ['sh', '-c', `"$@" | tail -c ${MAX_OUTPUT}`, 'sh', ...journalctl(options), lastLines(options)];
  return exec(context, name, words, { ...options, node, timeout: 60 });
}
