import { dirname, isAbsolute, join } from 'node:path';
import * as z from 'zod';
import { InvalidSpecError, type Problem } from '../../errors.ts';
import { isMap, mapOf, matching, section, text } from '../../model/fields/scalars.ts';
import { childSchema, fieldsOf, itemOf, takesFile } from '../../model/fields/shape.ts';
import { validate } from '../../model/fields/validate.ts';
import { under } from '../../model/findings.ts';
import { LIMITS } from '../../model/limits.ts';
import type { Path } from '../../model/paths.ts';
import { TOO_LARGE } from '../bounds.ts';
import { fileSchema } from '../schema.ts';
import { UnreadableError } from './fault.ts';

export const relativePath = matching(/^\P{Cc}+$/u, 'a path', 'Give a path relative to the cluster file.');

export const besideFile = (file: string, path: string): string => (isAbsolute(path) ? path : join(dirname(file), path));

const reference = section({
  file: relativePath,
  vars: mapOf(matching(/^[\w.-]+$/, 'a variable name', 'Use letters, digits, _, . and -.'), text).default({}),
});

export interface Included {
  readonly document: unknown;
  readonly problems: readonly Problem[];
  /** The fields whose file could not be had. They hold empty text. */
  readonly missing: readonly Path[];
}

/** Puts the text of each `{ file: … }` in its place. The schema says where one may stand, so a tag may be named `file`. */
export function fillIncludes(
  document: unknown,
  clusterFile: string,
  readText: (path: string) => string,
  total: { size: number },
): Included {
  const problems: Problem[] = [];
  const missing: Path[] = [];

  function counted(addition: string): string {
    total.size += addition.length;
    if (total.size > LIMITS.expandedSize) throw new InvalidSpecError([{ path: [], ...TOO_LARGE }]);
    return addition;
  }

  function refuse(path: Path, found: readonly Problem[]): string {
    problems.push(...under(path, found));
    missing.push(path);
    return '';
  }

  function load(given: unknown, path: Path): string {
    const { value, problems: malformed } = validate(reference, given);
    if (!value) return refuse(path, malformed);
    const { file, vars } = value;
    const location = besideFile(clusterFile, file);
    try {
      return counted(readText(location)).replace(/\$\{([\w.-]+)\}/g, (whole, name: string) =>
        Object.hasOwn(vars, name) ? counted(vars[name] ?? '') : whole,
      );
    } catch (error) {
      if (!(error instanceof UnreadableError)) throw error;
      const { line, message, hint } = error.fault;
      const way = file.includes('\\') ? 'Write the path with / between its parts.' : hint;
      return refuse(path, [{ path: ['file'], message: `${location}${line ? `:${line}` : ''} ${message}`, hint: way }]);
    }
  }

  function include(value: Record<string, unknown>, schema: z.core.$ZodType, path: Path): unknown {
    if (takesFile(schema)) {
      // Where a map is a value too, one with further keys is no reference.
      const isValue = !reference.safeParse(value).success && z.safeParse(schema, value).success;
      return isValue ? value : load(value, path);
    }
    const fields = fieldsOf(schema);
    if (!fields?.content || fields.file) return undefined;
    const { file, vars, ...rest } = value;
    const content =
      (rest.content ?? null) === null
        ? load({ file, vars: fields.vars ? undefined : vars }, path)
        : refuse(path, [{ path: ['file'], message: 'cannot go with `content`', hint: 'Remove one of the two.' }]);
    return {
      ...(fields.source && { source: file }),
      ...rest,
      ...(fields.vars && vars !== undefined && { vars: visit(vars, fields.vars, [...path, 'vars']) }),
      content,
    };
  }

  function visit(value: unknown, schema: z.core.$ZodType | undefined, path: Path): unknown {
    if (!schema) return value;
    if (Array.isArray(value)) return value.map((item, index) => visit(item, itemOf(schema), [...path, index]));
    if (!isMap(value)) return value;
    const included = 'file' in value ? include(value, schema, path) : undefined;
    if (included !== undefined) return included;
    if (itemOf(schema)) return visit(value, itemOf(schema), [...path, 0]);
    return Object.fromEntries(
      Object.entries(value).map(([key, field]) => [key, visit(field, childSchema(schema, key), [...path, key])]),
    );
  }

  return { document: visit(document, fileSchema, []), problems, missing };
}
