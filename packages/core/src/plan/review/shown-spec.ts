import type * as z from 'zod';
import { fileSchema } from '../../cluster-file/schema.ts';
import { isMap } from '../../model/fields/scalars.ts';
import { childSchema, fieldsOf, itemOf } from '../../model/fields/shape.ts';
import type { ClusterSpec } from '../../model/spec.ts';
import { HIDDEN, isSecretName, withoutSecrets } from './secret-text.ts';

type Schema = z.core.$ZodType | undefined;

/** These fields are public by nature, and would be taken for secrets. */
const PUBLIC = new Set(['iam', 'sshPublicKey', 'trustedCas', 'ca', 'kmsKeyId', 'certificate', 'targetGroups']);

const SECRET_FILE = /\.(env|pem|p12|pfx|jks|netrc|pgpass|npmrc)$|\/(id_\w+|shadow|kubeconfig)$/;

const textOf = (value: unknown): string | undefined => (typeof value === 'string' ? value : undefined);

function isSecretFile({ path, permissions, encoding }: Record<string, unknown>, key: string): boolean {
  const name = textOf(path) ?? (key.startsWith('/') ? key : '');
  const isPrivate = /[0-3]$/.test(textOf(permissions) ?? '');
  return isPrivate || encoding === 'base64' || isSecretName(name) || SECRET_FILE.test(name);
}

/** Jobs and files go by their names, so that each is compared with its former self. */
function byName(items: readonly unknown[]): Record<string, unknown> {
  const seen = new Map<string, number>();
  const entries = items.filter(isMap).map((item, index) => {
    const name = textOf(item.source ?? item.path ?? item.filename) ?? `#${index + 1}`;
    const times = (seen.get(name) ?? 0) + 1;
    seen.set(name, times);
    return [times > 1 ? `${name} (${times})` : name, item] as const;
  });
  return Object.fromEntries(entries);
}

const mapValues = (map: object, change: (value: unknown, key: string) => unknown): Record<string, unknown> =>
  Object.fromEntries(Object.entries(map).map(([key, value]) => [key, change(value, key)]));

function shown(value: unknown, schema: Schema, name: string, hides: boolean): unknown {
  if (typeof value === 'string') return hides ? withoutSecrets(value) : value;
  if (Array.isArray(value)) {
    const item = schema && itemOf(schema);
    if (item && fieldsOf(item)?.content) return mapValues(byName(value), (one, key) => shown(one, item, key, hides));
    const followsFlag = (index: number): boolean =>
      /^--?[\w-]+$/.test(textOf(value[index - 1]) ?? '') && isSecretName(String(value[index - 1]));
    return value.map((one, index) => (hides && followsFlag(index) ? HIDDEN : shown(one, item, name, hides)));
  }
  if (!isMap(value)) return value;
  const known = schema && fieldsOf(schema);
  return mapValues(value, (field, key) => {
    const child = schema && childSchema(schema, key);
    if (!hides || field === undefined || (known && PUBLIC.has(key))) return shown(field, child, key, false);
    if (known && key === 'vars' && isMap(field)) return mapValues(field, () => HIDDEN);
    if (known && key === 'content' && isSecretFile(value, name)) return HIDDEN;
    const isFreeForm = !known && !(child && (fieldsOf(child) ?? itemOf(child)));
    if (isFreeForm && isSecretName(key === 'value' ? (textOf(value.name) ?? '') : key)) return HIDDEN;
    return shown(field, child, key, true);
  });
}

/** A spec in the shape in which a plan compares it: once as it is, and once without what may be a secret. */
export const formsOf = (spec: ClusterSpec): { readonly plain: unknown; readonly safe: unknown } => ({
  plain: shown(spec, fileSchema, '', false),
  safe: shown(spec, fileSchema, '', true),
});
