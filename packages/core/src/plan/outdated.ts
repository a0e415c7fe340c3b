import { same } from '../digest.ts';
import type { EditedNode, Effect } from '../model/change-rules.ts';
import type { NodeRecord } from '../model/records.ts';
import type { ClusterSpec } from '../model/spec.ts';
import { SOFTWARE, softwareOn, softwareUsedBy } from '../software/registry.ts';
import { editsBetween, GROUP_RULE, groupEdits } from './edits.ts';
import { movesOf } from './renames.ts';
import { whyNoResize } from './resize.ts';
import { whyRevise } from './revisions.ts';
import { setupChangeOf, unitsDisturbedBy, whyNotInPlace } from './setup-change.ts';
import { specAt, type Situation } from './situation.ts';
import { groupIn } from './wanted.ts';

/*
 * Why a node no longer fits the file. It is judged on what the user wrote and what that was pinned to, never on rendered
 * bytes, so that a new version of Drover disturbs nothing.
 */

/** `group` is the node's group in the wanted file, which has another name if it is being renamed. */
export function editedNode(
  { spec, specs, placements }: Situation,
  record: NodeRecord,
  before: ClusterSpec,
  group = record.group,
): EditedNode {
  const is = groupIn(spec, group);
  const software = softwareOn(is, spec);
  return {
    record,
    was: groupIn(before, record.group),
    is,
    files: { launched: specs.get(record.launchedWith ?? ''), ready: specs.get(record.readyWith ?? ''), wanted: spec },
    placement: placements[group],
    hasSoftware: software.length > 0,
    mayBeBalanced: software.some(({ release }) => !release?.excludes?.(is)),
  };
}

/** The fields that differ from those of `before` and have this effect on the node. */
function fieldsThat(effect: Effect, situation: Situation, record: NodeRecord, before: ClusterSpec): string[] {
  const { spec } = situation;
  const node = editedNode(situation, record, before);
  const isForeign = (key?: string): boolean =>
    key === 'groups' ||
    SOFTWARE.some((one) => one.name === key && !one.runsOn(node.is, spec) && !one.runsOn(node.was, before));
  return [
    ...groupEdits(before, record.group, spec, record.group),
    ...editsBetween(before, spec).filter(({ path }) => !isForeign(path[0])),
  ]
    .filter(({ rule }) => !rule.isOutdated)
    .filter(({ rule }) => (typeof rule.effect === 'function' ? rule.effect(node) : rule.effect) === effect)
    .flatMap(({ names }) => names);
}

const sayChanged = (fields: readonly string[]): string | undefined =>
  fields.length > 0 ? `${fields.join(', ')} changed` : undefined;

const JUDGED_BY_INSTANCE = Object.entries(GROUP_RULE.fields ?? {}).filter(([, rule]) => rule.isOutdated);

export function whyReplace(situation: Situation, record: NodeRecord): string | undefined {
  const given = record.broken ?? record.condemned;
  if (given !== undefined) return given;
  const launched = specAt(situation.specs, record.launchedWith);
  const node = editedNode(situation, record, launched);
  const changed = sayChanged([
    ...fieldsThat('replace', situation, record, launched),
    ...JUDGED_BY_INSTANCE.filter(([, rule]) => rule.isOutdated?.(node)).map(([field]) => field),
    // Until it has been seen running, nothing says which of its disks is which volume.
    ...(record.phase === 'launched' && !same(node.was.volumes, node.is.volumes) ? ['volumes'] : []),
  ]);
  const obstacle = whyNoResize(node);
  return obstacle ? `${changed}, and ${obstacle}` : (changed ?? whyNotInPlace(situation, record));
}

export function whyRestart(situation: Situation, record: NodeRecord): string | undefined {
  const { spec, specs, versions } = situation;
  const upgrades = Object.entries(record.versions ?? {})
    .filter(([software, version]) => (versions[software] ?? version) !== version)
    .map(([software, version]) => `${software} goes from ${version} to ${versions[software]}`);
  const before = specAt(specs, record.readyWith);
  const [used, uses] = [before, spec].map((one) => softwareUsedBy(groupIn(one, record.group), one));
  const switched = SOFTWARE.filter((software) => used?.includes(software) !== uses?.includes(software));
  const settings = sayChanged([
    ...fieldsThat('restart', situation, record, before),
    ...switched.map(({ name }) => name),
  ]);
  const units = unitsDisturbedBy(setupChangeOf(situation, record));
  const setup = units && `${whyUpdate(situation, record) ?? 'its last change is undone'}, which ${units}`;
  return [...upgrades, settings, setup, whyRevise(situation, record)].filter(Boolean).join('; ') || record.stale;
}

export const whyUpdate = (situation: Situation, record: NodeRecord): string | undefined =>
  record.drifted ??
  sayChanged(fieldsThat('update', situation, record, specAt(situation.specs, record.readyWith))) ??
  (movesOf(situation, record).length > 0 ? 'a volume is renamed' : undefined);
