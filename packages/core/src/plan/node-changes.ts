import type { Change } from '../model/change.ts';
import type { NodeRecord } from '../model/records.ts';
import { isInQuorum, quorumsOf, softwareOn } from '../software/registry.ts';
import { hasWrongType } from './resize.ts';
import { specAt, type Situation } from './situation.ts';
import { volumeChangesIn, type ChangeInput } from './volume-changes.ts';
import { groupIn } from './wanted.ts';
import { isDead, type Work } from './work.ts';

type Risk = Pick<Change, 'needs' | 'losesData'>;

/** A machine with no roles has nothing that would move its data off the root disk. */
function rootDiskRisk({ spec }: Situation, { node, action, successor }: Work, record: NodeRecord): Risk {
  const isDisposable = [node, successor].some((one) => one && groupIn(spec, one.group).disposable);
  if (isDead(record) || isDisposable || (action !== 'replace' && action !== 'remove')) return {};
  return { losesData: true, needs: [`allow-${action}`] };
}

function serverRisk({ spec, nodes }: Situation, { node, action, urgent }: Work, record: NodeRecord): Risk {
  // New servers come first, unless this one is down or unfinished.
  const ends = action === 'replace' || (action === 'remove' && urgent);
  if (!ends && action !== 'restart') return {};
  const group = groupIn(spec, node.group);
  const peers = (key: string): number => nodes.filter((one) => isInQuorum(spec.groups[one.group], key)).length;
  const lone = quorumsOf(group).some(({ key }) => peers(key) === 1 && (group.count === 1 || urgent));
  if (!lone) return {};
  const downtime = isDead(record) ? [] : (['allow-downtime'] as const);
  if (ends && (action === 'remove' || !group.volumes.state))
    return { losesData: true, needs: [...downtime, 'delete-volumes'] };
  return downtime.length > 0 ? { needs: downtime } : {};
}

/** What the user must allow before a serving node is disturbed in this way. It goes by what the node runs now. */
function riskOf(situation: Situation, work: Work): Risk {
  const { record } = work;
  if (!record?.readyWith) return {};
  if (work.action === 'restart' && hasWrongType(record, groupIn(situation.spec, record.group)))
    return { needs: ['allow-downtime'] };
  const runs = specAt(situation.specs, record.readyWith);
  const isPlain = softwareOn(groupIn(runs, record.group), runs).length === 0;
  return (isPlain ? rootDiskRisk : serverRisk)(situation, work, record);
}

/** Whether a node that may hold data goes because its whole group does, with no renamed group to follow it. */
function emptiesGroup({ spec, volumesOf }: Situation, { node, record, action, successor }: Work): boolean {
  if (action !== 'remove' || successor || spec.groups[node.group]?.count) return false;
  const isRenamed = Object.values(spec.groups).some(
    ({ renamedFrom, count }) => renamedFrom === node.group && count > 0,
  );
  return !isRenamed && (record?.readyWith !== undefined || volumesOf(node.name).some(({ formatted }) => formatted));
}

/** What this work does to nodes and their volumes. The plan shows it, and each round checks its own share again. */
export function nodeChanges(input: ChangeInput, all: readonly Work[]): Change[] {
  const { situation } = input;
  const volumeChanges = volumeChangesIn(input, all);
  return all.flatMap((work): Change[] => {
    const { action, node, reason } = work;
    // Nobody has asked for a surge node or its disks, so nobody is asked when they come or go.
    if (node.surge) return [{ action, kind: 'node', name: node.name, reason }];
    const empties = emptiesGroup(situation, work) && { emptiesGroup: node.group };
    return [
      { action, kind: 'node', name: node.name, reason, ...riskOf(situation, work), ...empties },
      ...volumeChanges(work),
    ];
  });
}
