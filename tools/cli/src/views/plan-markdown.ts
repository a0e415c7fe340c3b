import type { PlanView } from '@drover/core/contract';
import { oneLine } from '../printable.ts';
import { spendingText } from './cost.ts';
import { fieldsDiff } from './field-diff.ts';
import { CHANGE_HEADINGS, changeRows, planSummary, RESOURCE_HEADINGS, resourceRows } from './plan.ts';

/** GitHub takes a comment of up to 65,536 characters, and each of the three parts gets a share. */
const MAX_PART = 20_000;

const fenceFor = (text: string, least: number): string =>
  '`'.repeat((text.match(/`+/g) ?? []).reduce((length, run) => Math.max(length, run.length + 1), least));

/** As code, text from a cluster file can be no link, image, mention or HTML. */
function cell(text: string): string {
  const [, mark, rest = ''] = /^(?:(LOSES DATA|WIDENS ACCESS): )?(.*)$/s.exec(oneLine(text)) ?? [];
  const fence = fenceFor(rest, 1);
  const code = fence.length > 1 ? `${fence} ${rest} ${fence}` : `${fence}${rest}${fence}`;
  return `${mark ? `**${mark}** ` : ''}${code.replaceAll('|', '\\|')}`;
}

function cut(lines: readonly string[]): { shown: string; note: string } {
  let length = 0;
  const shown = lines.filter((line) => (length += line.length + 1) <= MAX_PART);
  const more = lines.length - shown.length;
  return { shown: shown.join('\n'), note: more > 0 ? `\n\n**${more} more lines are left out.** See \`drover plan\`.` : '' };
}

function markdownTable(headings: readonly string[], rows: readonly string[][]): string {
  if (rows.length === 0) return '';
  const titles = headings.map((heading) => heading.charAt(0) + heading.slice(1).toLowerCase());
  const body = rows.map((row) => row.map((text, column) => (column < 2 ? text : cell(text))));
  const { shown, note } = cut([titles, titles.map(() => '---'), ...body].map((cells) => `| ${cells.join(' | ')} |`));
  return shown + note;
}

function block(language: string, text: string): string {
  if (!text) return '';
  const { shown, note } = cut(text.split('\n'));
  const fence = fenceFor(shown, 3);
  return `${fence}${language}\n${shown}\n${fence}${note}`;
}

export function planMarkdown(name: string, plan: PlanView): string {
  return [
    `### Drover plan for \`${name}\``,
    `**${planSummary(plan)}**`,
    markdownTable(RESOURCE_HEADINGS, resourceRows(plan.resources ?? [])),
    markdownTable(CHANGE_HEADINGS, changeRows(plan.changes)),
    block('diff', fieldsDiff(plan.changes)),
    block('text', spendingText(plan).trim()),
  ]
    .filter(Boolean)
    .join('\n\n');
}
