import type { Pins } from '../model/pins.ts';
import type { NodeRecord } from '../model/records.ts';
import type { ClusterSpec } from '../model/spec.ts';
import type { Revision } from '../software/kit/revisions.ts';
import type { Software } from '../software/kit/software.ts';
import { SOFTWARE, softwareOn } from '../software/registry.ts';
import { counted } from '../text.ts';
import type { Situation } from './situation.ts';
import { installedVersion } from './versions.ts';

interface Request {
  readonly spec: ClusterSpec;
  /** The last file that succeeded. */
  readonly applied?: ClusterSpec;
  readonly nodes: readonly NodeRecord[];
  readonly pins: Pins;
  readonly updateNodes?: boolean;
}

const revisionsOf = (software: readonly Pick<Software, 'node'>[]): Revision[] =>
  software.flatMap(({ node }) => node.revisions ?? []);

/** A revision that no installed software has is taken at once. Any other waits until it is asked for. */
export function wantedRevisions({ spec, applied, nodes, pins, updateNodes }: Request): string[] {
  const installed = SOFTWARE.filter(({ name }) => installedVersion(nodes, name) !== undefined);
  const restartsNodes = ({ name }: Revision): boolean => revisionsOf(installed).some((one) => one.name === name);
  const wanted = revisionsOf(SOFTWARE).filter(
    (one) => updateNodes || !restartsNodes(one) || (one.isNeededBy?.(spec) && !(applied && one.isNeededBy(applied))),
  );
  return [...new Set([...(pins.revisions ?? []), ...wanted.map(({ name }) => name)])];
}

/** Lists the revisions that apply to a node and that it does not have, whether the cluster has pinned them or not. */
function lacking({ spec, versions }: Situation, record: NodeRecord): Revision[] {
  const group = spec.groups[record.group];
  if (!group) return [];
  return revisionsOf(softwareOn(group, spec)).filter(
    (one) => !record.revisions?.includes(one.name) && one.appliesTo(group, spec, versions),
  );
}

const gains = (revisions: readonly Revision[]): string => [...new Set(revisions.map(({ gives }) => gives))].join(', ');

export function whyRevise(situation: Situation, record: NodeRecord): string | undefined {
  const due = lacking(situation, record).filter(({ name }) => situation.revisions?.includes(name));
  return due.length > 0 ? `it gains ${gains(due)}` : undefined;
}

/** Tells the reader of a plan what `--update-nodes` would add. */
export function revisionNotes(situation: Situation): string[] {
  const offered = situation.nodes
    .map((record) => lacking(situation, record).filter(({ name }) => !situation.revisions?.includes(name)))
    .filter(({ length }) => length > 0);
  if (offered.length === 0) return [];
  const nodes = counted(offered.length, 'node');
  return [`\`apply --update-nodes\` restarts the agents of ${nodes} in place, which gain ${gains(offered.flat())}.`];
}
