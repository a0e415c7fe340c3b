import { availableParallelism, cpus, totalmem } from 'node:os';
import { parseArgs } from 'node:util';
import { shareMachine, type Turn } from './machine.ts';
import { writePage } from './page.ts';
import { BUSY, detailText, summaryText, type Result } from './report.ts';
import { whole, type Row } from './row.ts';

/** Loaded on demand, as a row may need programs and clients that the others do not. */
const ROWS = new Map<string, () => Promise<Row>>([
  ['create', async () => (await import('./rows/create.ts')).create],
  ['bundles', async () => (await import('./rows/bundles.ts')).bundles],
  ['startup', async () => (await import('./rows/startup.ts')).startup],
  ['terraform', async () => (await import('./rows/terraform.ts')).terraform],
  ['scale', async () => (await import('./rows/scale.ts')).scale],
  ['roll', async () => (await import('./rows/roll.ts')).rolling(100, 1000)],
  ['in-place', async () => (await import('./rows/in-place.ts')).changingInPlace(100)],
  ['autoscale', async () => (await import('./rows/autoscale.ts')).autoscale],
  ['many', async () => (await import('./rows/many.ts')).many],
  ['check', async () => (await import('./rows/check.ts')).checking(10, 1000)],
  ['delete', async () => (await import('./rows/delete.ts')).deleting(40, 400)],
  ['cost', async () => (await import('./rows/cost.ts')).cost],
]);

const USAGE = `Usage: npm run bench -- [--write] [ROW...]

Rows: ${[...ROWS.keys()].join(', ')}. With none named, all of them run.
--write puts the figures of the rows that ran into docs/internals/performance.md.`;

function readArguments(): { names: string[]; write: boolean } {
  try {
    const options = { write: { type: 'boolean', default: false }, help: { type: 'boolean' } } as const;
    const { values, positionals } = parseArgs({ options, allowPositionals: true });
    const unknown = positionals.find((name) => !ROWS.has(name));
    if (unknown !== undefined) throw new Error(`There is no row "${unknown}".`);
    if (!values.help) return { names: positionals.length > 0 ? positionals : [...ROWS.keys()], write: values.write };
    console.log(USAGE);
    return process.exit(0);
  } catch (error) {
    console.error(`${(error as Error).message}\n\n${USAGE}`);
    return process.exit(2);
  }
}

/** With more than this many cores taken by other processes, times are not to be trusted. */
const QUIET_CORES = 0.5;

function conditionsOf(others: number, seconds: number): string {
  const machine = `${availableParallelism()} cores (${cpus()[0]?.model.trim()}) and ${Math.round(totalmem() / 2 ** 30)} GiB`;
  const busy = others > QUIET_CORES ? `, so ${BUSY} and the times are too long` : '';
  const day = new Date().toISOString().slice(0, 10);
  return `Measured on ${day} with ${machine}, in ${whole(seconds)} s. Other processes used up to ${others.toFixed(1)} cores${busy}.`;
}

const { names, write } = readArguments();
const admit = shareMachine();

async function runRow(name: string, row: Row): Promise<Result[]> {
  const log = (line: string): void => console.error(`${name}: ${line}`);
  let [others, seconds, runs, since] = [0, 0, 0, 0];
  const turn: Turn = (share, work) =>
    admit(share, (sampled) => {
      others = Math.max(others, sampled);
      if (runs++ === 0) since = performance.now();
      return work().finally(() => {
        if (--runs === 0) seconds += (performance.now() - since) / 1000;
      });
    });
  try {
    const result = { ...(await row(log, turn)), conditions: conditionsOf(others, seconds) };
    console.log(`\n## ${name}\n\n${detailText(result)}\n`);
    if (write) writePage([...ROWS.keys()], name, result);
    return [result];
  } catch (error) {
    log(`Failed. ${error instanceof Error ? error.message : String(error)}`);
    process.exitCode = 1;
    return [];
  }
}

const chosen = [...ROWS].filter(([name]) => names.includes(name));
const rows = await Promise.all(chosen.map(async ([name, load]) => [name, await load()] as const));
const results = (await Promise.all(rows.map(([name, row]) => runRow(name, row)))).flat();
if (results.length > 0) console.log(summaryText(results.flatMap(({ figures }) => figures)));
