import type { Change } from '../model/change.ts';
import type { NodeRecord } from '../model/records.ts';
import { isServer } from '../software/registry.ts';
import { whyReplace, whyRestart, whyUpdate } from './outdated.ts';
import { awaitsInstance, movesOf, successorOf } from './renames.ts';
import { isResized, resizeReason } from './resize.ts';
import type { Situation } from './situation.ts';
import { strandedGroups } from './stranded.ts';
import { groupIn, wantedNodes, type WantedNode } from './wanted.ts';

/** What has to happen to one node. */
export interface Work {
  readonly node: WantedNode;
  readonly record?: NodeRecord;
  readonly action: Change['action'];
  readonly reason: string;
  readonly server: boolean;
  /** The node is not serving as it is, so there is nothing to spare by waiting. */
  readonly urgent: boolean;
  /** For a node that goes because its group is renamed: the node of the new name. */
  readonly successor?: WantedNode;
  /** The node that must be in the same round, as one of the two hands its volumes or its address to the other. */
  readonly partner?: string;
  /** For a surge node that is added: the zone of the node that it stands in for. */
  readonly zone?: string;
}

/** Its instance is gone or has never been ready. */
export const isDead = (node: NodeRecord): boolean => node.broken !== undefined || node.readyWith === undefined;

const isUrgent = (node: NodeRecord): boolean => isDead(node) || node.phase !== 'ready' || node.leaving !== undefined;

function needOf(situation: Situation, node: WantedNode, record?: NodeRecord): [Change['action'], string] | undefined {
  if (!record?.instanceId) {
    const { instanceType, image, roles } = groupIn(situation.spec, node.group);
    return ['create', [instanceType[0], image, ...roles].join(', ')];
  }
  const replace = whyReplace(situation, record);
  if (replace) return ['replace', replace];
  if (!record.readyWith) return ['update', 'it is not ready yet'];
  const is = groupIn(situation.spec, node.group);
  const resize = isResized({ record, is, placement: situation.placements[node.group] }) && resizeReason(record, is);
  const restart = [resize, whyRestart(situation, record)].filter(Boolean).join('; ');
  if (restart) return ['restart', restart];
  const update = whyUpdate(situation, record) ?? (isUrgent(record) ? 'its last change was not finished' : undefined);
  return update ? ['update', update] : undefined;
}

function removalOf(situation: Situation, record: NodeRecord): Pick<Work, 'reason' | 'successor' | 'partner'> {
  const successor = successorOf(situation, record);
  if (!successor || !awaitsInstance(situation.nodeNamed(successor.name)))
    return { reason: record.surge ? 'it was only for the time of a roll' : 'the file no longer has it' };
  const { privateIps, elasticIp } = groupIn(situation.spec, successor.group);
  const handsOver = privateIps !== undefined || movesOf(situation, record).length > 0;
  const reason = `${successor.name} takes its place, with a new root disk${elasticIp ? ' and Elastic IP' : ''}`;
  return { reason, successor, partner: handsOver ? successor.name : undefined };
}

/** A replacement mends the nodes that are down too, as its health gate asks for all. The rest waits for an apply. */
export const isPartOfReplacement = ({ urgent, record }: Work): boolean => urgent || record?.condemned !== undefined;

/** The one comparison behind `plan` and each round of `apply`. */
export function nodeWork(situation: Situation): Work[] {
  const { spec } = situation;
  const unwanted = new Map(situation.nodes.map((record) => [record.name, record]));
  const about = (node: WantedNode, record?: NodeRecord): Omit<Work, 'action' | 'reason'> => {
    const group = spec.groups[node.group];
    return {
      node,
      record,
      server: group !== undefined && isServer(group),
      urgent: record !== undefined && isUrgent(record),
    };
  };
  const wanted = wantedNodes(spec).flatMap((node): Work[] => {
    const record = unwanted.get(node.name);
    unwanted.delete(node.name);
    const need = needOf(situation, node, record);
    return need ? [{ ...about(node, record), action: need[0], reason: need[1] }] : [];
  });
  // The highest-numbered nodes of a group go first.
  const removed = [...unwanted.values()]
    .sort((a, b) => a.group.localeCompare(b.group, 'en') || b.index - a.index)
    .map((record): Work => ({ ...about(record, record), action: 'remove', ...removalOf(situation, record) }));
  const predecessors = new Map(removed.map(({ partner, node }) => [partner, node.name]));
  const stranded = strandedGroups(situation);
  return [...wanted.map((one) => ({ ...one, partner: predecessors.get(one.node.name) })), ...removed].filter(
    ({ node }) => !stranded.has(node.group),
  );
}
