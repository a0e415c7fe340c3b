import { same } from '../../digest.ts';
import { isMap } from '../../model/fields/scalars.ts';
import type { FieldChange } from '../../model/review.ts';
import { counted } from '../../text.ts';
import { HIDDEN } from './secret-text.ts';

const HIDDEN_AND_NEW = '(hidden, new)';
const SHORT_TEXT_LINES = 5;

/** One value in the two forms of `formsOf`. */
export interface Side {
  readonly plain: unknown;
  readonly safe: unknown;
}

const linesOf = (text: string): string[] => text.trimEnd().split('\n');
const summary = (text: string): string => `(${counted(linesOf(text).length, 'line')}, not shown)`;

function mapText(value: unknown, change: (text: string, key: string) => string, key = ''): unknown {
  if (typeof value === 'string') return change(value, key);
  if (Array.isArray(value)) return value.map((item) => mapText(item, change));
  if (!isMap(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([name, field]) => [name, mapText(field, change, name)]));
}

/** A section that comes or goes is shown without its empty fields. */
function brief(value: unknown): unknown {
  if (!isMap(value)) return value;
  const entries = Object.entries(value).map(([key, field]) => [key, brief(field)] as const);
  const isEmpty = (field: unknown): boolean => typeof field === 'object' && Object.keys(field ?? {}).length === 0;
  return Object.fromEntries(entries.filter(([, field]) => field !== undefined && !isEmpty(field)));
}

/** The right to plan is not the right to read the stored file, so a long text is shown only to who has much of it. */
function isKnown(old: string, given: unknown): boolean {
  if (typeof given !== 'string') return false;
  const [lines, known] = [linesOf(old), new Set(linesOf(given))];
  const shared = lines.filter((line) => known.has(line)).join('').length;
  return lines.length <= SHORT_TEXT_LINES || shared * 4 >= lines.join('').length;
}

function oldValue(was: Side, is: Side, key: string): unknown {
  if (typeof was.plain === 'string' && isKnown(was.plain, is.plain)) return was.safe;
  const given = new Set<string>();
  mapText(is.safe, (text) => (given.add(text), text));
  const isText = (text: string, name: string): boolean => name === 'content' || linesOf(text).length > 1;
  return mapText(
    is.plain === undefined ? brief(was.safe) : was.safe,
    (text, name) => (isText(text, name) && text !== HIDDEN && !given.has(text) ? summary(text) : text),
    key,
  );
}

/** A reviewer must see that a hidden value has changed. */
function newValue(was: Side, is: Side): unknown {
  if (was.plain === undefined) return brief(is.safe);
  const marked = (text: string): string => text.replaceAll(HIDDEN, HIDDEN_AND_NEW);
  if (typeof was.plain === 'string' && typeof is.plain === 'string' && typeof is.safe === 'string') {
    const [old, lines] = [new Set(was.plain.split('\n')), is.plain.split('\n')];
    const text = is.safe.split('\n').map((line, index) => (old.has(lines[index] ?? '') ? line : marked(line)));
    if (text.join('\n') !== was.safe) return text.join('\n');
  }
  return same(was.safe, is.safe) ? mapText(is.safe, marked) : is.safe;
}

/** What a plan shows of a field's two values, which differ. */
export function valuesOf(was: Side, is: Side, key: string): Omit<FieldChange, 'path'> {
  // A file that is private on one side, by its mode say, may hold the same secret on the other.
  if (was.safe === HIDDEN || is.safe === HIDDEN) {
    return { before: was.plain === undefined ? null : HIDDEN, after: is.plain === undefined ? null : HIDDEN_AND_NEW };
  }
  return { before: oldValue(was, is, key) ?? null, after: newValue(was, is) ?? null };
}
