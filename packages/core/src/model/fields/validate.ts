import type * as z from 'zod';
import type { Problem } from '../../errors.ts';
import { LIMITS, withCommas } from '../limits.ts';
import type { Path } from '../paths.ts';
import { suggestion } from '../suggestion.ts';
import { isMap, quoted } from './scalars.ts';
import { fieldsOf, schemaAt, takesFile } from './shape.ts';

type Issue = z.core.$ZodIssue;

export const MISSING = 'is required';

const KINDS: Record<string, string> = {
  string: 'text',
  int: 'a whole number',
  number: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'a map of fields',
  record: 'a map',
};

function shown(value: unknown): string {
  if (value === null) return 'empty';
  if (Array.isArray(value)) return 'a list';
  return isMap(value) ? 'a map' : typeof value === 'string' ? quoted(value) : String(value);
}

function expected(issue: Issue): string | undefined {
  if (issue.path.length > 0) return undefined;
  if (issue.code === 'invalid_type') return KINDS[issue.expected] ?? issue.expected;
  return issue.code === 'invalid_value' ? issue.values.map(String).join(', ') : undefined;
}

function wrongKind(root: z.ZodType, path: Path, input: unknown, kinds: string): Problem {
  if (input === undefined) return { path, message: MISSING, hint: 'Add it.' };
  const schema = schemaAt(root, path);
  if (isMap(input) && 'file' in input && schema && takesFile(schema)) {
    const hint = "Only the CLI reads files. Send the file's text in its place.";
    return { path, message: 'refers to a file that was not read', hint };
  }
  const hint =
    typeof input === 'object' && input !== null && kinds.includes('text')
      ? 'Put text in quotes if it holds ": " or starts with { or [.'
      : `Give ${kinds}.`;
  return { path, message: `must be ${kinds}, but is ${shown(input)}`, hint };
}

function outOfRange(path: Path, issue: Issue & { origin: string }, side: string, bound: number | bigint): Problem {
  const unit = { array: bound === 1 ? ' item' : ' items', string: ' characters' }[issue.origin];
  const limit = `at ${side} ${withCommas(Number(bound))}${unit ?? ''}`;
  const message = unit ? `must have ${limit}` : `must be ${limit}, but is ${shown(issue.input)}`;
  return { path, message, hint: `Give ${limit}.` };
}

function problemsOf(root: z.ZodType, issue: Issue, parent: Path): Problem[] {
  const path = [...parent, ...issue.path.map((key) => (typeof key === 'number' ? key : String(key)))];
  switch (issue.code) {
    case 'unrecognized_keys': {
      const known = Object.keys(fieldsOf(schemaAt(root, path) ?? root) ?? {});
      return issue.keys.map((key, index) => ({
        path: [...path, key],
        message: 'is not a known field',
        hint: suggestion(key, index < LIMITS.reportedProblems ? known : []),
      }));
    }
    case 'invalid_key':
      return issue.issues.flatMap((inner) => problemsOf(root, inner, path));
    case 'invalid_union': {
      const ofRightKind = issue.errors.find((branch) => !branch.some(expected));
      if (ofRightKind) return ofRightKind.flatMap((inner) => problemsOf(root, inner, path));
      return [
        wrongKind(
          root,
          path,
          issue.input,
          issue.errors
            .flat()
            .flatMap((inner) => expected(inner) ?? [])
            .join(' or '),
        ),
      ];
    }
    case 'invalid_type':
      if (issue.message !== '') return [{ path, message: issue.message, hint: 'Correct the value.' }];
      return [wrongKind(root, path, issue.input, KINDS[issue.expected] ?? issue.expected)];
    case 'invalid_value': {
      if (issue.input === undefined)
        return [{ path, message: MISSING, hint: `Give one of: ${issue.values.join(', ')}.` }];
      const hint = suggestion(String(issue.input), issue.values.map(String));
      return [{ path, message: `cannot be ${shown(issue.input)}`, hint }];
    }
    case 'too_small':
      return [outOfRange(path, issue, 'least', issue.minimum)];
    case 'too_big':
      return [outOfRange(path, issue, 'most', issue.maximum)];
    default: {
      const hint: unknown = issue.code === 'custom' ? issue.params?.hint : undefined;
      const message = issue.message || `cannot be ${shown(issue.input)}`;
      return [
        { path, message, hint: typeof hint === 'string' ? hint : 'See docs/reference/cluster-file.md for its form.' },
      ];
    }
  }
}

/** Parses a value, and puts what zod finds into the user's words. */
export function validate<T extends z.ZodType>(schema: T, input: unknown): { value?: z.output<T>; problems: Problem[] } {
  // With zod's own wording blanked, any message that is left was written for this field.
  const result = schema.safeParse(input, { reportInput: true, error: () => ({ message: '' }) });
  if (result.success) return { value: result.data, problems: [] };
  return { problems: result.error.issues.flatMap((issue) => problemsOf(schema, issue, [])) };
}
