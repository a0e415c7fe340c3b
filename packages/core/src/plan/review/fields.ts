import type { Change } from '../../model/change.ts';
import { differences, type Path } from '../../model/differences.ts';
import { childOf, fieldName } from '../../model/paths.ts';
import type { NodeRecord } from '../../model/records.ts';
import type { FieldChange } from '../../model/review.ts';
import type { ClusterSpec } from '../../model/spec.ts';
import { SOFTWARE } from '../../software/registry.ts';
import { canonical, editsBetween, type AnyRule } from '../edits.ts';
import { editedNode } from '../outdated.ts';
import type { Situation } from '../situation.ts';
import { HIDDEN } from './secret-text.ts';
import { formsOf } from './shown-spec.ts';
import { valuesOf, type Side } from './values.ts';

/** A Lambda's answer may have 6 MB, and a thousand nodes repeat the same values. */
const ROOM_FOR_VALUES = 2 * 2 ** 20;
const NO_ROOM = '(left out: the plan is too large)';

interface Found {
  readonly at: Path;
  readonly rule: AnyRule;
  readonly field: FieldChange;
  readonly size: number;
}

const sideAt = (side: Side, path: Path): Side =>
  path.reduce(
    ({ plain, safe }, key) => ({ plain: childOf(plain, key), safe: safe === HIDDEN ? safe : childOf(safe, key) }),
    side,
  );

const keysOf = ({ plain }: Side): string[] => Object.keys(plain ?? {});

/** The table of change rules says what has changed. Values are spelled as the file has them, if they differ there. */
function fieldsBetween(before: ClusterSpec, after: ClusterSpec): Found[] {
  const edits = editsBetween(before, after);
  if (edits.length === 0) return [];
  const written = [formsOf(before), formsOf(after)] as const;
  const meant = [formsOf(canonical(before)), formsOf(canonical(after))] as const;
  return edits.flatMap(({ path, rule }) => {
    const found = (at: Path, values: Omit<FieldChange, 'path'>): Found => {
      const field = { path: fieldName(at), ...values };
      return { at, rule, field, size: JSON.stringify(field).length };
    };
    for (const [was, is] of [written, meant]) {
      const paths = differences(sideAt(was, path).plain, sideAt(is, path).plain, path);
      if (paths.length > 0)
        return paths.map((at) => found(at, valuesOf(sideAt(was, at), sideAt(is, at), at.at(-1) ?? '')));
    }
    // Only the order of a list's named items has changed.
    return [found(path, { before: keysOf(sideAt(written[0], path)), after: keysOf(sideAt(written[1], path)) })];
  });
}

function reachesNode(situation: Situation, record: NodeRecord, before: ClusterSpec): (found: Found) => boolean {
  const node = editedNode(situation, record, before);
  return ({ at: [top, group], rule }) => {
    if (top === 'groups' && group !== record.group) return false;
    if (SOFTWARE.some((software) => software.name === top && !software.runsOn(node.is, situation.spec))) return false;
    return (typeof rule.effect === 'function' ? rule.effect(node) : rule.effect) !== 'cluster';
  };
}

export interface Versions {
  readonly wanted: ClusterSpec;
  /** The last file that succeeded. */
  readonly applied?: ClusterSpec;
  readonly situation?: Situation;
}

/** Gives each change the fields that cause it. The cluster's own change has them all. */
export function withFields(changes: readonly Change[], { wanted, applied, situation }: Versions): Change[] {
  const known = new Map<ClusterSpec, Found[]>();
  const since = (before: ClusterSpec | undefined): Found[] => {
    if (before && !known.has(before)) known.set(before, fieldsBetween(before, wanted));
    return (before && known.get(before)) ?? [];
  };

  function causesOf({ action, kind, name }: Change): Found[] {
    if (kind === 'cluster') return since(applied);
    const [node = '', volume] = name.split('/');
    const inGroup = since(applied).filter(
      ({ at }) => at[0] === 'groups' && node.replace(/-\d+$/, '') === `${wanted.name}-${at[1]}`,
    );
    if (kind === 'volume') return inGroup.filter(({ at }) => at[2] === 'volumes' && at[3] === volume);
    if (kind !== 'node') return since(applied).filter(({ at }) => at[0] !== 'groups' && at.includes(name));
    if (action === 'create' || action === 'remove')
      return inGroup.filter(({ at }) => at[2] === 'count' || at[2] === 'autoscale');
    const record = situation?.nodeNamed(name);
    const before = situation?.specs.get(record?.readyWith ?? record?.launchedWith ?? '');
    return situation && record && before ? since(before).filter(reachesNode(situation, record, before)) : [];
  }

  let room = ROOM_FOR_VALUES;
  const fitted = ({ field, size }: Found, isCluster: boolean): FieldChange[] => {
    if (size > room) return isCluster ? [{ ...field, before: NO_ROOM, after: NO_ROOM }] : [];
    room -= size;
    return [field];
  };
  return changes.map((change) => ({
    ...change,
    fields: causesOf(change).flatMap((found) => fitted(found, change.kind === 'cluster')),
  }));
}
