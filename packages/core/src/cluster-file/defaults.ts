import { isDisplaced } from '../model/fields/autoscale.ts';
import { isMap } from '../model/fields/scalars.ts';
import { childOf, type Path } from '../model/paths.ts';

function merged(base: unknown, own: unknown): unknown {
  if (own === undefined) return base;
  if (own === null) return base ?? null;
  if (!isMap(base) || !isMap(own)) return own;
  const keys = new Set([...Object.keys(base), ...Object.keys(own)]);
  return Object.fromEntries([...keys].map((key) => [key, merged(childOf(base, key), childOf(own, key))]));
}

/** The document with `defaults` moved into each group. */
export function withDefaults(document: Record<string, unknown>): Record<string, unknown> {
  const { defaults, ...rest } = document;
  if (!isMap(defaults) || !isMap(rest.groups)) return rest;
  const defaultsFor = (group: unknown): object =>
    Object.fromEntries(Object.entries(defaults).filter(([key]) => !isDisplaced(key, group)));
  const groups = Object.entries(rest.groups).map(([name, group]) => [name, merged(defaultsFor(group), group)] as const);
  return { ...rest, groups: Object.fromEntries(groups) };
}

/** Where the user wrote what a path into the merged spec points at: in the group, or in `defaults`. */
export function writtenAt(document: unknown, path: Path): Path {
  const [top, name, ...rest] = path;
  if (top !== 'groups' || name === undefined) return path;
  let own = childOf(childOf(document, 'groups'), name);
  let base = childOf(document, 'defaults');
  for (const key of rest) {
    if (!isMap(base) || !isMap(own ?? {})) return path;
    own = childOf(own, key) ?? undefined;
    base = childOf(base, key);
    if (own === undefined && base !== undefined) return ['defaults', ...rest];
  }
  return path;
}
