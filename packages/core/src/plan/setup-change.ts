import type { EditedNode, Effect } from '../model/change-rules.ts';
import type { NodeRecord } from '../model/records.ts';
import { setupOf, type Setup, type SetupFile } from '../user-data/setup.ts';
import type { Situation } from './situation.ts';

/** What takes a live node's files, packages and services to those of the file. */
export interface SetupChange {
  readonly write: readonly SetupFile[];
  readonly remove: readonly SetupFile[];
  /** With no packages, only the lists are refreshed. */
  readonly install?: readonly string[];
  readonly uninstall: readonly string[];
  readonly stop: readonly string[];
  readonly enable: readonly string[];
  /** It includes those of `enable`. */
  readonly restart: readonly string[];
  /** Only an earlier file names these, so they may be gone, or never have existed. */
  readonly restartRemaining: readonly string[];
}

const unique = (items: readonly string[]): string[] => [...new Set(items)];

/** apt takes `name=version` and `name/release`. */
const packageName = (given: string): string => given.replace(/(?<=.)[=/].*/, '');

/**
 * After a change that broke off, any part of a node may be as in any of `held`. `tried` are those of them that it has not
 * been ready with, whose restarts must be undone too.
 */
function changeBetween(held: readonly Setup[], wanted: Setup, tried: readonly Setup[] = []): SetupChange {
  const isMissing = (has: (setup: Setup) => boolean): boolean => !held.every(has);
  const write = [...wanted.files.values()].filter(({ path, version }) =>
    isMissing(({ files }) => files.get(path)?.version === version),
  );
  const dropped = held.flatMap(({ files }) => [...files.values()]).filter(({ path }) => !wanted.files.has(path));
  const remove = [...new Map(dropped.map((file) => [file.path, file])).values()];
  const install = wanted.packages.filter((name) => isMissing(({ packages }) => packages.includes(name)));
  const refreshes = wanted.packageUpdate && isMissing(({ packageUpdate }) => packageUpdate);
  const kept = wanted.packages.map(packageName);
  const stop = unique(held.flatMap(({ services }) => services)).filter((unit) => !wanted.services.includes(unit));
  const enable = wanted.services.filter((unit) => isMissing(({ services }) => services.includes(unit)));
  const uninstall = unique(held.flatMap(({ packages }) => packages.map(packageName))).filter(
    (one) => !kept.includes(one),
  );
  const restart = unique([...write.flatMap((file) => file.restart), ...enable]);
  const earlier = [...dropped, ...write.flatMap(({ path }) => tried.flatMap(({ files }) => files.get(path) ?? []))];
  return {
    write,
    remove,
    ...((install.length > 0 || refreshes) && { install }),
    uninstall,
    stop,
    enable,
    restart,
    restartRemaining: unique(earlier.flatMap((file) => file.restart)).filter(
      (unit) => ![...restart, ...stop].includes(unit),
    ),
  };
}

export const isEmpty = ({ install, ...lists }: SetupChange): boolean =>
  !install && Object.values(lists).every(({ length }) => length === 0);

/** Gives the hashes of the specs whose setup a node may have. */
export const setupHashesOf = ({ setUpWith, readyWith, launchedWith }: NodeRecord): readonly string[] =>
  setUpWith ?? [readyWith ?? launchedWith ?? ''];

const heldBy = ({ specs }: Pick<Situation, 'specs'>, record: NodeRecord, hashes = setupHashesOf(record)): Setup[] =>
  hashes.map((hash) => setupOf(specs.get(hash)?.groups[record.group]));

export function setupChangeOf(situation: Pick<Situation, 'spec' | 'specs'>, record: NodeRecord): SetupChange {
  const tried = heldBy(situation, record, record.setUpWith?.filter((hash) => hash !== record.readyWith) ?? []);
  return changeBetween(heldBy(situation, record), setupOf(situation.spec.groups[record.group]), tried);
}

/** Says which units a change takes down, if only for a moment. */
export function unitsDisturbedBy({ restart, restartRemaining, enable, stop }: SetupChange): string | undefined {
  const lists = Object.entries({
    restarts: [...restart, ...restartRemaining].filter((unit) => !enable.includes(unit)),
    stops: stop,
  });
  return (
    lists.flatMap(([verb, units]) => (units.length > 0 ? `${verb} ${units.join(', ')}` : [])).join('; ') || undefined
  );
}

const appendsBytes = ({ appends, pieces }: SetupFile): boolean =>
  appends &&
  pieces.some(({ content, encoding }) => Buffer.from(content, encoding === 'text' ? 'utf8' : encoding).includes(0));

/** Only text can be taken out of another's file again, and a file that was written over has lost what it had. */
export function whyNotInPlace(situation: Pick<Situation, 'spec' | 'specs'>, record: NodeRecord): string | undefined {
  const { write, remove } = setupChangeOf(situation, record);
  const stuck = [...write, ...remove].find((file) =>
    heldBy(situation, record).some(({ files }) => {
      const before = files.get(file.path) ?? file;
      return appendsBytes(file) || appendsBytes(before) || (write.includes(file) && file.appends && !before.appends);
    }),
  );
  return stuck && `what is appended to ${stuck.path} changed, in a way that only a first boot can bring about`;
}

/** The effect of an edit to files, packages or services. A node that has never been ready has nothing to keep. */
export function ofSetup({ record, was, is }: EditedNode): Effect {
  if (isEmpty(changeBetween([setupOf(was)], setupOf(is)))) return 'cluster';
  return is.ssm && (record.readyWith ?? record.adopted) ? 'update' : 'replace';
}
