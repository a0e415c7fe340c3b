import * as z from 'zod';
import { fileSchema } from './schema.ts';

type Schema = z.core.JSONSchema.BaseSchema;

const INCLUDE: Schema = {
  type: 'object',
  properties: {
    file: { type: 'string', description: 'A path, relative to the cluster file.' },
    vars: { type: 'object' },
  },
  required: ['file'],
};

/** Rewrites a schema in place to take `other` as well. */
function orElse(schema: Schema, other: Schema): void {
  const { description, default: fallback, ...own } = schema;
  for (const key of Object.keys(own)) Reflect.deleteProperty(schema, key);
  schema.anyOf = [own, other];
}

/** The parser is more lenient than its types say. These are the spellings that the manual itself uses. */
function loosen(schema: Schema): void {
  if (schema.properties) {
    const { properties, required = [] } = schema;
    schema.required = required.filter(
      (name) => typeof properties[name] === 'object' && !('default' in properties[name]),
    );
    // Software that fills in `vars` itself is given a `file` in place of these two.
    if (properties.source && properties.content) {
      schema.properties = { ...properties, file: INCLUDE.properties?.file ?? {} };
      schema.required = [];
    }
  }
  if (Array.isArray(schema.shorthand)) {
    const types = (schema.shorthand as string[]).map((type) => ({ type }) as Schema);
    delete schema.shorthand;
    orElse(schema, { anyOf: [...types, INCLUDE] });
  } else if (schema.includable) {
    delete schema.includable;
    orElse(schema, INCLUDE);
  } else if (
    schema.type === 'array' &&
    schema.items &&
    !Array.isArray(schema.items) &&
    typeof schema.items === 'object' &&
    // Any JSON value refers to itself, and a validator would follow that for ever.
    !schema.items.$ref
  ) {
    orElse(schema, schema.items);
  } else if (schema.type === 'integer') schema.type = ['integer', 'string'] as never;
  else if (schema.type === 'string' && !schema.enum) schema.type = ['string', 'number', 'boolean'] as never;
}

/** Any field of a map may come from the file that is extended. The items of a list are whole. */
function partial(schema: Schema): Schema {
  if (schema === INCLUDE) return schema;
  const { required, properties, additionalProperties: entry, anyOf, ...rest } = schema;
  const fields = Object.entries(properties ?? {}).map(([name, field]) => [name, partial(field as Schema)] as const);
  return {
    ...rest,
    properties: properties && Object.fromEntries(fields),
    additionalProperties: typeof entry === 'object' ? partial(entry) : entry,
    anyOf: anyOf?.map(partial),
  };
}

/** For editors: completion and the fields' descriptions. Only `drover validate` makes every check. */
export function clusterFileSchema(): Schema {
  const schema = z.toJSONSchema(fileSchema, {
    target: 'draft-7',
    io: 'input',
    unrepresentable: 'any',
    override: ({ jsonSchema }) => loosen(jsonSchema),
  });
  const { $schema, definitions, ...whole } = schema;
  return { ...partial(schema), title: 'Drover cluster file', if: { not: { required: ['extends'] } }, then: whole };
}
