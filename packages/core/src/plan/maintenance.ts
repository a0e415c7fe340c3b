import { millisecondsIn } from '../model/fields/upkeep.ts';
import type { Maintenance } from '../model/operations.ts';
import type { ClusterRecord, NodeRecord } from '../model/records.ts';
import type { ClusterSpec } from '../model/spec.ts';
import { hasThingsToBackUp } from '../software/backed-up.ts';
import { hasCertificateDue, hasSecretsDue } from './renewal.ts';

export const RETRY_MS = 15 * 60_000;

/** Lists the renewal and the backup if they are due, the more urgent first. */
function maintenanceDue(
  cluster: ClusterRecord,
  spec: ClusterSpec,
  working: readonly NodeRecord[],
  now: number,
): Maintenance[] {
  const renew = hasSecretsDue(spec, cluster, now) || working.some((node) => hasCertificateDue(spec, node, now));
  const failed = cluster.failedChores?.backup;
  const age = now - (cluster.backedUpAt ? Date.parse(cluster.backedUpAt) : 0);
  const backup =
    hasThingsToBackUp(spec) && (age >= millisecondsIn(spec.backups.every) || (failed && !failed.cancelled));
  return [...(renew ? (['renew'] as const) : []), ...(backup ? (['backup'] as const) : [])];
}

/** Gives the maintenance to start now, and the failures that have not been made good. `working` nodes take commands. */
export function maintenanceOf(
  cluster: ClusterRecord,
  spec: ClusterSpec,
  working: readonly NodeRecord[],
  now: number,
): { next?: Maintenance; failures: string[] } {
  const due = maintenanceDue(cluster, spec, working, now).map((kind) => ({
    kind,
    failed: cluster.failedChores?.[kind],
  }));
  const next = due.find(
    ({ kind, failed }) =>
      (kind !== 'backup' || spec.backups.every !== 'never') && (!failed || now - Date.parse(failed.at) >= RETRY_MS),
  );
  const failures = due.flatMap(({ kind, failed }) =>
    failed ? `The ${kind === 'renew' ? 'renewal' : kind} at ${failed.at} failed: ${failed.message}` : [],
  );
  return { next: next?.kind, failures };
}
