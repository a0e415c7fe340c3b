import type { BackupView } from '@drover/core/contract';
import { table } from './table.ts';

/** Shows the backups, their EBS snapshots, what each of them lacks, and what the newest leaves out. */
export function backupsText(backups: readonly BackupView[]): string {
  const rows = backups.map(({ id, takenAt, reason, expiresAt, software, bytes, volumes, state }) => [
    ...[id, takenAt, reason, expiresAt, software.join(',')],
    ...[(bytes / 1e6).toFixed(1), volumes || undefined, state],
  ]);
  const snapshots = backups.flatMap(({ id, snapshots = [] }) =>
    snapshots.map(({ node, volume, snapshotId, state }) => [id, node, volume, snapshotId, state]),
  );
  const failures = backups.flatMap(({ id, failed = [] }) => failed.map(({ name, reason }) => [id, name, reason]));
  const unlisted = backups.some(({ volumes, snapshots }) => volumes > 0 && !snapshots);
  const newest = backups.find(({ leftOut }) => leftOut);
  const { id: copiedId, copied } = backups.find((one) => one.copied) ?? {};
  return [
    table(['BACKUP', 'TAKEN', 'FOR', 'EXPIRES', 'STATE OF', 'MB', 'EBS SNAPSHOTS', 'RESULT'], rows),
    snapshots.length > 0 && table(['BACKUP', 'NODE', 'VOLUME', 'SNAPSHOT', 'STATE'], snapshots),
    unlisted && 'To see the snapshots of an older backup, name it with --backup.',
    failures.length > 0 && table(['BACKUP', 'LACKS', 'WHY'], failures),
    newest && `${newest.id} leaves out ${newest.leftOut?.join(', ')}.`,
    copied && [`The newest copy is of ${copiedId}, in ${copied.to}.`, ...copied.notes].join('\n'),
  ]
    .filter(Boolean)
    .join('\n\n');
}
