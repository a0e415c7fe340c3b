import { availableParallelism, cpus, loadavg, totalmem } from 'node:os';
import { parseArgs } from 'node:util';
import { writePage } from './page.ts';
import { BUSY, detailText, summaryText, type Result } from './report.ts';
import type { Row } from './row.ts';

/** Loaded on demand, as a row may need programs and clients that the others do not. */
const ROWS = new Map<string, () => Promise<Row>>([
  ['create', async () => (await import('./rows/create.ts')).create],
  ['bundles', async () => (await import('./rows/bundles.ts')).bundles],
  ['terraform', async () => (await import('./rows/terraform.ts')).terraform],
  ['scale', async () => (await import('./rows/scale.ts')).scale],
  ['many', async () => (await import('./rows/many.ts')).many],
  ['cost', async () => (await import('./rows/cost.ts')).cost],
]);

const USAGE = `Usage: npm run bench -- [--write] [ROW...]

Rows: ${[...ROWS.keys()].join(', ')}. With none named, all of them run.
--write puts the figures of the rows that ran into docs/performance.md.`;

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

function conditionsNow(): string {
  const [cores, [load = 0]] = [availableParallelism(), loadavg()];
  const machine = `${cores} cores (${cpus()[0]?.model.trim()}) and ${Math.round(totalmem() / 2 ** 30)} GiB`;
  const busy = load > cores ? `, so ${BUSY} and the times are too long` : '';
  const day = new Date().toISOString().slice(0, 10);
  return `Measured on ${day} with ${machine}. The load average at the start was ${load.toFixed(1)}${busy}.`;
}

const { names, write } = readArguments();
const results: Result[] = [];
for (const [name, load] of ROWS) {
  if (!names.includes(name)) continue;
  const log = (line: string): void => console.error(`${name}: ${line}`);
  try {
    const conditions = conditionsNow();
    const result = { ...(await (await load())(log)), conditions };
    results.push(result);
    console.log(`\n## ${name}\n\n${detailText(result)}\n`);
    if (write) writePage([...ROWS.keys()], name, result);
  } catch (error) {
    log(`Failed. ${error instanceof Error ? error.message : String(error)}`);
    process.exitCode = 1;
  }
}
if (results.length > 0) console.log(summaryText(results.flatMap(({ figures }) => figures)));
