import type { Failure } from '../errors.ts';
import { CONSENTS, type Change, type Consent } from '../model/change.ts';
import { someOf } from '../text.ts';
import { RESIZED } from './resize.ts';

/* The API asks these two before an operation starts, and the steps again before each round. */

/** Says what the changes need that the user has not allowed. */
export function missingConsent(changes: readonly Change[], given: readonly Consent[] = []): Failure | undefined {
  const missing = [...new Set(changes.flatMap(({ needs = [] }) => needs))].filter((need) => !given.includes(need));
  if (missing.length === 0) return undefined;
  const reasons = missing.flatMap((need) => {
    const needing = changes.filter(({ needs }) => needs?.includes(need));
    const harmOf = ({ action, reason }: Change): string => {
      if (reason.startsWith(RESIZED)) return 'stops and starts';
      return action === 'create' ? 'puts a blank disk in the place of one with data, as' : CONSENTS[need].harm;
    };
    return [...Map.groupBy(needing, harmOf)].map(([harm, some]) => `${harm} ${someOf(some.map(({ name }) => name))}`);
  });
  return {
    code: 'CONSENT_NEEDED',
    message: `This change ${reasons.join(', and ')}.`,
    hint: `If that is meant, run it again with ${missing.map((need) => `--${need}`).join(' ')}.`,
  };
}

export const UNPROTECT_FIRST = 'First apply its file with deletionProtection: false, and no other edit.';

/** Says what the changes do that `deletionProtection` forbids, whatever the consents. */
export function breachOfProtection(cluster: string, changes: readonly Change[]): Failure | undefined {
  const groups = [...new Set(changes.flatMap(({ emptiesGroup }) => emptiesGroup ?? []))];
  const deleted = changes
    .filter(({ action, kind, losesData }) => action === 'remove' && kind !== 'node' && losesData)
    .map(({ name }) => name);
  const harms = [
    ...(groups.length > 0 ? [`removes every node of ${someOf(groups)}`] : []),
    ...(deleted.length > 0 ? [`deletes ${someOf(deleted)}`] : []),
  ];
  if (harms.length === 0) return undefined;
  const mayRename = groups.length > 0 && changes.some(({ action, kind }) => action === 'create' && kind === 'node');
  const rename = mayRename ? 'To rename a group, give it `renamedFrom`, which keeps its volumes. ' : '';
  return {
    code: 'DELETION_PROTECTED',
    message: `Cluster ${cluster} is protected from deletion, and this change ${harms.join(', and ')}.`,
    hint: `${rename}Check that this is the right file. If it is: ${UNPROTECT_FIRST}`,
  };
}
