import type * as z from 'zod';
import { isDisplaced } from '../../model/fields/autoscale.ts';
import { isMap } from '../../model/fields/scalars.ts';
import { childSchema, fieldsOf, itemOf } from '../../model/fields/shape.ts';
import { childOf, type Path } from '../../model/paths.ts';
import { fileSchema } from '../schema.ts';

type Schema = z.core.$ZodType | undefined;

/** A lone item that stands for a list is replaced whole, as the list would be. */
const mergesByKey = (value: unknown, schema: Schema): value is Record<string, unknown> =>
  isMap(value) && !(schema && itemOf(schema));

function merged(base: unknown, own: unknown, schema: Schema): unknown {
  if (own === undefined) return base;
  if (own === null) return base ?? null;
  if (!isMap(base) || !mergesByKey(own, schema)) return own;
  const isGroup = schema !== undefined && fieldsOf(schema)?.['autoscale'] !== undefined;
  const keys = Object.keys({ ...base, ...own }).filter((key) => !(isGroup && isDisplaced(key, own)));
  return Object.fromEntries(
    keys.map((key) => [key, merged(childOf(base, key), childOf(own, key), schema && childSchema(schema, key))]),
  );
}

/** Merges each document over those after it. */
export const overlay = (documents: readonly unknown[]): unknown =>
  documents.reduceRight((base, own) => merged(base, own, fileSchema));

/** The index of the document that gave the merged one this field, or else the nearest field above it. */
export function originOf(documents: readonly unknown[], path: Path): number {
  let holders = documents.map((value, index) => ({ value, index }));
  let schema: Schema = fileSchema;
  for (const key of path) {
    const replacing = holders.findIndex(({ value }) => !mergesByKey(value, schema));
    if (replacing === 0) break;
    const written = holders
      .slice(0, replacing < 0 ? undefined : replacing)
      .map(({ value, index }) => ({ value: childOf(value, key), index }))
      .filter(({ value }) => value !== undefined);
    if (written.length === 0) break;
    const filled = written.filter(({ value }) => value !== null);
    holders = filled.length > 0 ? filled : written;
    schema = schema && childSchema(schema, key);
  }
  return holders[0]?.index ?? 0;
}
