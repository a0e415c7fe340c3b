import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { chart } from './chart.ts';
import { BUSY, detailText, summaryText, type Result } from './report.ts';

const DOCS = join(import.meta.dirname, '../../../docs/internals');
const CHART = 'time-against-nodes.svg';
const RESULTS = join(import.meta.dirname, '../results.json');

/** Replaces what stands between `<!-- name -->` and `<!-- /name -->`. */
export function fill(page: string, name: string, text: string): string {
  const [open, close] = [`<!-- ${name} -->`, `<!-- /${name} -->`];
  const [start, end] = [page.indexOf(open), page.indexOf(close)];
  if (start < 0 || end < start) throw new Error(`docs/internals/performance.md lacks the marks ${open} and ${close}.`);
  return `${page.slice(0, start)}${open}\n\n${text}\n\n${page.slice(end)}`;
}

/** The other rows keep their last figures, which results.json holds. */
export function writePage(order: readonly string[], name: string, result: Result): void {
  const earlier = existsSync(RESULTS) ? (JSON.parse(readFileSync(RESULTS, 'utf8')) as Record<string, Result>) : {};
  const results = { ...earlier, [name]: result };
  const busy = order.filter((row) => results[row]?.conditions.includes(BUSY)).map((row) => `\`${row}\``);
  const warning = busy.length > 0 ? `\n\nFor ${busy.join(', ')}, ${BUSY}, so the times are too long.` : '';
  const summary = summaryText(order.flatMap((row) => results[row]?.figures ?? [])) + warning;
  const path = join(DOCS, 'performance.md');
  const picture = result.points ? `![Time against nodes](${CHART})\n\n` : '';
  writeFileSync(path, fill(fill(readFileSync(path, 'utf8'), name, picture + detailText(result)), 'summary', summary));
  writeFileSync(RESULTS, `${JSON.stringify(results, undefined, 2)}\n`);
  if (result.points) writeFileSync(join(DOCS, CHART), chart(result.points));
}
