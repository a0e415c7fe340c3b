import { isSettled, type BackupRecord } from './catalog.ts';

const UNFINISHED_MS = 86_400_000;

/** Picks, of one living cluster's finished backups, those that hold the newest good copy of something. */
function indispensable(backups: readonly BackupRecord[]): BackupRecord[] {
  // A backup before a change has no volumes, so it stands in for no other.
  const regular = backups.filter(({ reason }) => reason !== 'change');
  const settled = regular
    .filter(isSettled)
    .map((backup) => ({ backup, lacks: new Set(backup.failed?.map(({ name }) => name)) }));
  const everFailed = new Set(backups.flatMap(({ failed = [] }) => failed.map(({ name }) => name)));
  return [
    backups.at(-1),
    regular.at(-1),
    // A restore takes all programs from one backup.
    backups.findLast(({ failed = [] }) => failed.every(({ kind }) => kind !== 'software')),
    settled.at(-1)?.backup,
    settled.findLast(({ lacks }) => lacks.size === 0)?.backup,
    ...[...everFailed].map((name) => settled.findLast(({ lacks }) => !lacks.has(name))?.backup),
  ].filter((backup) => backup !== undefined);
}

/** Lists the backups whose time is up. `backups` is oldest first, and `living` has the ids of the clusters that exist. */
export function expiredBackups(
  backups: readonly BackupRecord[],
  living: ReadonlySet<string>,
  now: number,
): BackupRecord[] {
  const finished = backups.filter(({ complete, clusterId }) => complete && living.has(clusterId));
  const spared = new Set([...Map.groupBy(finished, ({ clusterId }) => clusterId).values()].flatMap(indispensable));
  function endOf({ complete, retry, failed = [], clusterId, takenAt, expiresAt, imported }: BackupRecord): number {
    if (!complete) return Date.parse(imported?.at ?? takenAt) + UNFINISHED_MS;
    // One lost volume would otherwise pile up four sets of the other volumes' snapshots an hour.
    return Date.parse(retry && failed.length > 0 && living.has(clusterId) ? takenAt : expiresAt);
  }
  return backups.filter((one) => !spared.has(one) && endOf(one) <= now);
}
