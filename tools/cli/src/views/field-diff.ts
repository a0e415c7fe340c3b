import type { Change, FieldChange } from '@drover/core/model';
import { structuredPatch } from 'diff';
import { stringify } from 'yaml';
import { oneLine } from '../printable.ts';

/** Two unrelated texts take a diff quadratic time, and are better shown one after the other. */
const MAX_EDITS = 1000;
const SHORT = 40;

function asText(value: unknown): string {
  if (value === null) return '';
  const text = typeof value === 'string' ? value : stringify(value, { lineWidth: 0, aliasDuplicateObjects: false });
  // A terminal would start a line at a carriage return, and that line would lack its sign.
  return text.replaceAll('\r', '\\r').replace(/(?<=[^\n])$/, '\n');
}

function diffLines(before: unknown, after: unknown): string[] {
  const [was, is] = [before, after].map((value) => (Array.isArray(value) && value.length === 0 ? '' : asText(value)));
  const hunks = structuredPatch('', '', was ?? '', is ?? '', '', '', { context: 3, maxEditLength: MAX_EDITS })?.hunks;
  if (hunks?.length === 0) return [' (only the end of the last line differs)'];
  const signed = (sign: string, text = ''): string[] => (text.match(/[^\n]*\n/g) ?? []).map((line) => sign + line.slice(0, -1));
  if (!hunks) return [...signed('-', was), ...signed('+', is)];
  return hunks.flatMap(({ newStart, lines }) => [...(newStart > 1 ? [`@@ line ${newStart}`] : []), ...lines]);
}

function inline(value: unknown): string | undefined {
  if (value === null) return '(none)';
  const items = [value].flat();
  if (items.some((item) => typeof item === 'object' || String(item).includes('\n'))) return undefined;
  const text = Array.isArray(value) ? `[${items.join(', ')}]` : String(value) || '""';
  return text.length <= SHORT ? oneLine(text) : undefined;
}

function fieldLines({ path, before, after }: FieldChange): string[] {
  const [was, is] = [inline(before), inline(after)];
  return was && is ? [`${path}: ${was} -> ${is}`] : [`${path}:`, ...diffLines(before, after)];
}

/** Each field once, however many nodes it changes: on one line if it is short, and else as a diff. */
export function fieldsDiff(changes: readonly Change[]): string {
  const distinct = new Map(changes.flatMap(({ fields = [] }) => fields).map((field) => [JSON.stringify(field), field]));
  return [...distinct.values()].flatMap(fieldLines).join('\n');
}
