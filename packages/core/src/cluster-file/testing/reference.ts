import * as z from 'zod';
import { secretReference } from '../../model/fields/secret-reference.ts';
import { entryOf, fieldsOf, itemOf, layers, takesFile } from '../../model/fields/shape.ts';
import { fileSchema } from '../schema.ts';

type Schema = z.core.$ZodType;

const escaped = (text: string): string => text.replace(/`.*?`|</g, (match) => (match === '<' ? '&lt;' : match));

const isSecret = (schema: Schema): boolean => fieldsOf(schema) === fieldsOf(secretReference);
const includesContent = (schema: Schema): boolean => fieldsOf(schema)?.content !== undefined;
const inner = (schema: Schema): string => kindOf(schema).replace(/^.*, .*$/, '($&)');

function kindOf(schema: Schema): string {
  if (isSecret(schema)) return 'secret';
  const kinds = layers(schema).flatMap((layer): string[] => {
    if (layer instanceof z.ZodEnum) return layer.options.map((word) => `\`${word}\``);
    if (layer instanceof z.ZodLiteral) return [...layer.values].map((word) => `\`${word}\``);
    if (layer instanceof z.ZodArray) return [`list of ${inner(layer.element)}`];
    if (layer instanceof z.ZodRecord) return [`map of ${inner(layer.valueType)}`];
    if (layer instanceof z.ZodObject) return ['fields'];
    const plain: Record<string, string> = {
      string: 'text',
      number: 'number',
      integer: 'number',
      boolean: 'boolean',
      lazy: 'anything',
    };
    const shorthand = (z.globalRegistry.get(layer)?.shorthand ?? []) as string[];
    return [layer._zod.def.type, ...shorthand].flatMap((type) => plain[type] ?? []);
  });
  return (
    [...new Set([...kinds, ...(takesFile(schema) || includesContent(schema) ? ['file'] : [])])].join(', ') || 'anything'
  );
}

/** What follows a field's name. Text goes without saying, as do fields that are listed and the kind of a default. */
function noteOn(schema: Schema): string {
  const { success, data } = z.safeParse(schema, undefined);
  const hasDefault = data !== undefined && (typeof data !== 'object' || (Array.isArray(data) && data.length > 0));
  const kind = kindOf(schema)
    .replace(/ of (text|fields)$/, '')
    .replace(/^text, file$/, 'file');
  const isPlain = ['text', 'fields', ...(hasDefault ? ['number', 'boolean', `\`${String(data)}\``] : [])].includes(
    kind,
  );
  const notes = [
    ...(isPlain ? [] : [kind]),
    ...(success ? [] : ['required']),
    ...(hasDefault ? [`default \`${data === '' ? '""' : String(data)}\``] : []),
  ];
  return notes.length > 0 ? ` (${notes.join('; ')})` : '';
}

/** The map of fields that a field holds, itself or as its items or entries. */
function mapIn(schema: Schema, path: string): { fields: z.core.$ZodShape; path: string } | undefined {
  const [fields, item, entry] = [fieldsOf(schema), itemOf(schema), entryOf(schema)];
  if (fields) return isSecret(schema) ? undefined : { fields, path };
  return item ? mapIn(item, `${path}[]`) : entry && mapIn(entry, `${path}.*`);
}

/** These have a heading. Other maps are listed under their field. */
const SECTIONS = new Set([
  ...['access', 'network', 'consul', 'nomad', 'nomad.csi.ebs', 'rancher'],
  ...['groups.*', 'groups.*.expose.*', 'groups.*.cloudInit', 'groups.*.volumes.*'],
]);

interface Page {
  readonly sections: string[];
  /** The map under which each field was first listed, by its line and the names below it. */
  readonly seen: Map<string, string>;
}

function lineOf(name: string, field: Schema, path: string): string {
  const meaning = layers(field).flatMap((layer) => z.globalRegistry.get(layer)?.description ?? [])[0];
  if (!meaning) throw new Error(`${path}.${name} has no description`);
  return escaped(`- \`${name}\`${noteOn(field)}: ${meaning}`);
}

function linesBelow(field: Schema, path: string, page: Page): string[] {
  const map = path === 'defaults' ? undefined : mapIn(field, path);
  if (!map) return [];
  if (!SECTIONS.has(map.path)) return linesOf(map.fields, map.path, page).map((line) => `  ${line}`);
  addSection(`\`${map.path}\``, map.fields, map.path, page);
  return [];
}

/** A field that an earlier map has too is only named. */
function linesOf(fields: z.core.$ZodShape, path: string, page: Page): string[] {
  const all = Object.entries(fields).map(([name, field]) => {
    const line = lineOf(name, field, path);
    return { name, field, line, key: [line, ...Object.keys(mapIn(field, '')?.fields ?? {})].join() };
  });
  const byOrigin = Map.groupBy(all, ({ key }) => page.seen.get(key) ?? path);
  return [...byOrigin].flatMap(([origin, some]) => {
    if (origin !== path) return [`- ${some.map(({ name }) => `\`${name}\``).join(', ')}: as in \`${origin}\`.`];
    for (const { key } of some) page.seen.set(key, path);
    return some.flatMap(({ name, field, line }) => [line, ...linesBelow(field, path ? `${path}.${name}` : name, page)]);
  });
}

function addSection(title: string, fields: z.core.$ZodShape, path: string, page: Page): void {
  const place = page.sections.push('') - 1;
  page.sections[place] = `### ${title}\n\n${linesOf(fields, path, page).join('\n')}`;
}

/** Every field of a cluster file, as Markdown. */
export function fieldLists(): string {
  const page: Page = { sections: [], seen: new Map() };
  addSection('Top level', fieldsOf(fileSchema)!, '', page);
  return page.sections.join('\n\n');
}
