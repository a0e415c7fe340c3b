import type { PlanView } from '@drover/core/contract';
import type { Change, ResourceChange } from '@drover/core/model';
import { neededFlags } from '../change-flags.ts';
import { fieldsDiff } from './field-diff.ts';
import { folded } from './folding.ts';
import { table } from './table.ts';

export type Reviewed = Pick<PlanView, 'changes' | 'resources'>;

export const CHANGE_HEADINGS = ['ACTION', 'KIND', 'NAME', 'REASON'];
export const RESOURCE_HEADINGS = ['ACTION', 'RESOURCE', 'NAME', 'DETAIL'];

export const changeRows = (changes: readonly Change[]): string[][] =>
  folded(changes, 'reason').map(({ action, kind, name, reason, losesData }) => [
    action,
    kind,
    name,
    losesData ? `LOSES DATA: ${reason}` : reason,
  ]);

/** The ports that one source may reach share a row. */
function withPortsJoined(resources: readonly ResourceChange[]): ResourceChange[] {
  const PORTS = /^\w+ [\d-]+(?= from )/;
  const alike = Map.groupBy(resources, (one) => JSON.stringify({ ...one, detail: one.detail.replace(PORTS, '') }));
  return [...alike.values()].flatMap((all) => {
    const ports = all.map(({ detail }) => PORTS.exec(detail)?.[0]).join(', ');
    return all.slice(0, 1).map((first) => ({ ...first, detail: first.detail.replace(PORTS, ports) }));
  });
}

/** The statements that a driver needs are many and long, and would bury those of the file. */
function withBuiltInsJoined(resources: readonly ResourceChange[]): ResourceChange[] {
  const alike = Map.groupBy(resources, (one) => (one.builtIn ? JSON.stringify({ ...one, detail: '' }) : one));
  return [...alike.values()].flatMap((all) => {
    if (all.length < 3) return all;
    const services = new Set(all.flatMap(({ detail }) => detail.split(' on ')[0]?.match(/[\w-]+(?=:)/g) ?? []));
    const detail = `Drover's ${all.length} statements on ${[...services].join(', ')} (--json lists them)`;
    return all.slice(0, 1).map((first) => ({ ...first, detail }));
  });
}

/** What widens access comes first. */
export const resourceRows = (resources: readonly ResourceChange[]): string[][] =>
  folded(withPortsJoined(withBuiltInsJoined(resources)), 'detail')
    .toSorted((a, b) => Number(b.widensAccess) - Number(a.widensAccess))
    .map(({ action, kind, name, detail, widensAccess }) => [
      action,
      kind,
      name,
      widensAccess ? `WIDENS ACCESS: ${detail}` : detail,
    ]);

export function planSummary({ changes, resources = [] }: Reviewed): string {
  if (changes.length === 0) return 'No changes.';
  const counts = [...Map.groupBy(changes, (change) => change.action)].map(
    ([action, all]) => `${all.length} to ${action}`,
  );
  const losses = changes.filter((change) => change.losesData).length;
  const warning = losses > 0 ? ` Data is lost in ${losses} of these.` : '';
  const widening = resources.some(({ widensAccess }) => widensAccess) ? ' It widens access.' : '';
  const flags = neededFlags(changes);
  const consent = flags.length > 0 ? ` It needs ${flags.join(' ')}.` : '';
  return `Plan: ${counts.join(', ')}.${warning}${widening}${consent}`;
}

export function planText(changes: readonly Change[], resources: readonly ResourceChange[] = []): string {
  return [
    fieldsDiff(changes),
    resources.length > 0 && table(RESOURCE_HEADINGS, resourceRows(resources)),
    changes.length > 0 && table(CHANGE_HEADINGS, changeRows(changes)),
    planSummary({ changes, resources }),
  ]
    .filter(Boolean)
    .join('\n\n');
}
