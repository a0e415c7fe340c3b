import type { NodeRecord } from '../../model/records.ts';
import { isToPatch } from '../../plan/patching.ts';
import { isDead } from '../../plan/work.ts';
import type { Departure } from '../../software/kit/rounds.ts';
import type { Link } from './context.ts';

export const isEnding = ({ leaving }: NodeRecord): boolean => leaving === 'replace' || leaving === 'remove';

export function departuresOf(link: Link, nodes: readonly NodeRecord[]): Departure[] {
  const members = new Map(link.data.members.map((member) => [member.name, member]));
  return nodes.flatMap((record) => {
    const [node, reason] = [members.get(record.name), record.leaving];
    const mayReboot = isToPatch(record, link.operation);
    return node && reason && reason !== 'update' ? [{ node, reason, dead: isDead(record), mayReboot }] : [];
  });
}
