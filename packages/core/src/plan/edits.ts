import type { EditedEntry, EditedNode, Effect, Refused } from '../model/change-rules.ts';
import { differences, type Path } from '../model/differences.ts';
import { isMap } from '../model/fields/scalars.ts';
import type { ClusterSpec, GroupSpec } from '../model/spec.ts';
import { SOFTWARE } from '../software/registry.ts';
import { CLUSTER, GROUP } from './field-rules.ts';

/** A rule without the types of its field, as code that walks the whole table sees it. */
export interface AnyRule {
  readonly effect: Effect | ((node: EditedNode) => Effect);
  canonical?(value: unknown, parent: unknown, spec: ClusterSpec): unknown;
  isNoEdit?(was: unknown, is: unknown): boolean;
  isOutdated?(node: EditedNode): boolean;
  refusal?(was: unknown, is: unknown, entry: EditedEntry): Refused;
  readonly fields?: Readonly<Record<string, AnyRule>>;
  readonly each?: AnyRule;
}

const sectionOf = (...fields: object[]): AnyRule => ({
  effect: 'cluster',
  fields: Object.assign({}, ...fields) as AnyRule['fields'],
});

export const GROUP_RULE = sectionOf(GROUP, ...SOFTWARE.map(({ changes }) => changes.groupFields));
const SECTIONS = Object.fromEntries(SOFTWARE.map(({ name, changes }) => [name, changes.section]));
export const FILE_RULE = sectionOf(CLUSTER, SECTIONS, { groups: { effect: 'cluster', each: GROUP_RULE } });

/** A field whose meaning differs between two files. */
export interface Edit {
  readonly path: Path;
  /** The dotted paths at which the field's values differ. */
  readonly names: readonly string[];
  readonly rule: AnyRule;
  /** The section that has the field, before and after. */
  readonly parents: readonly [unknown, unknown];
}

const childRule = ({ fields, each }: AnyRule, key: string): AnyRule | undefined => each ?? fields?.[key];

function spelled(rule: AnyRule, given: unknown, parent: unknown, spec: ClusterSpec): unknown {
  const value = rule.canonical ? rule.canonical(given, parent, spec) : given;
  if (!isMap(value) || !(rule.fields ?? rule.each)) return value;
  return Object.fromEntries(
    Object.keys(rule.fields ?? value).flatMap((key) => {
      const child = childRule(rule, key);
      const field = child && spelled(child, value[key], value, spec);
      return field === undefined ? [] : [[key, field]];
    }),
  );
}

const canonicalSpecs = new WeakMap<ClusterSpec, ClusterSpec>();

/** The spec in a spelling that is the same for all files that mean the same. It is for comparing, not for applying. */
export function canonical(spec: ClusterSpec): ClusterSpec {
  const known = canonicalSpecs.get(spec) ?? (spelled(FILE_RULE, spec, undefined, spec) as ClusterSpec);
  canonicalSpecs.set(spec, known);
  return known;
}

export const meanTheSame = (was: ClusterSpec, is: ClusterSpec): boolean => editsBetween(was, is).length === 0;

function editsIn(rule: AnyRule, was: unknown, is: unknown, path: Path, parents: Edit['parents']): Edit[] {
  if (isMap(was) && isMap(is) && (rule.fields ?? rule.each)) {
    return Object.keys({ ...was, ...is }).flatMap((key) => {
      const child = childRule(rule, key);
      return child ? editsIn(child, was[key], is[key], [...path, key], [was, is]) : [];
    });
  }
  const names = differences(was, is, path).map((at) => at.join('.'));
  return names.length > 0 && !rule.isNoEdit?.(...parents) ? [{ path, names, rule, parents }] : [];
}

/** Thousands of nodes share a few pairs of specs, and a comparison can take in a megabyte. */
function remembered<T extends object>(compare: (was: T, is: T) => Edit[]): typeof compare {
  const known = new WeakMap<T, WeakMap<T, Edit[]>>();
  return (was, is) => {
    const byAfter = known.get(was) ?? new WeakMap<T, Edit[]>();
    const edits = byAfter.get(is) ?? compare(was, is);
    known.set(was, byAfter.set(is, edits));
    return edits;
  };
}

export const editsBetween = remembered((before: ClusterSpec, after: ClusterSpec) =>
  editsIn(FILE_RULE, canonical(before), canonical(after), [], [undefined, undefined]),
);

/** The edits to one group, with paths that start at it. A renamed volume is compared with what it was under its old name. */
export function groupEdits(before: ClusterSpec, formerName: string, after: ClusterSpec, name: string): Edit[] {
  const [was, is] = [canonical(before).groups[formerName], canonical(after).groups[name]];
  return was && is ? editsOfGroups(withVolumesRenamed(was, after.groups[name]), is) : [];
}

const editsOfGroups = remembered((was: GroupSpec, is: GroupSpec) => editsIn(GROUP_RULE, was, is, [], [was, is]));

function withVolumesRenamed(was: GroupSpec, is: GroupSpec | undefined): GroupSpec {
  const renames = Object.entries(is?.volumes ?? {}).flatMap(([name, { renamedFrom }]) =>
    renamedFrom && was.volumes[renamedFrom] && !was.volumes[name] ? [[renamedFrom, name] as const] : [],
  );
  if (renames.length === 0) return was;
  const newNames = new Map(renames);
  const volumes = Object.entries(was.volumes).map(([name, volume]) => [newNames.get(name) ?? name, volume] as const);
  return { ...was, volumes: Object.fromEntries(volumes) };
}
