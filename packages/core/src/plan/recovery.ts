import type { Change } from '../model/change.ts';
import type { NodeRecord, VolumeRecord } from '../model/records.ts';
import { isGone, lossOf, quorumsAmong, type Quorum } from './quorum.ts';
import { goingBack } from './restore.ts';
import type { Situation } from './situation.ts';
import { groupIn, isWanted, volumeLabel } from './wanted.ts';
import { nodeWork } from './work.ts';

export interface Recovery {
  /** Each quorum that is lost, with the nodes whose disks still have its log. */
  readonly quorums: readonly (Quorum & { readonly survivors: readonly NodeRecord[] })[];
  readonly servers: readonly NodeRecord[];
  readonly survivors: readonly NodeRecord[];
  /** The servers' state volumes that EC2 no longer has. */
  readonly lostStates: readonly VolumeRecord[];
}

function hasLog({ spec, volumesOf }: Situation, lost: readonly VolumeRecord[], node: NodeRecord): boolean {
  const group = groupIn(spec, node.group);
  if (!isWanted(spec, node)) return false;
  if (!group.volumes.state?.attach) return !isGone(node) && Boolean(node.readyWith ?? node.adopted);
  const volume = volumesOf(node.name).find(({ name }) => name === 'state');
  return volume?.formatted === true && !lost.some(({ volumeId }) => volumeId === volume.volumeId);
}

/** A quorum in which no server is in service is one whose recovery broke off. */
export function recoveryOf(situation: Situation, lost: readonly VolumeRecord[]): Recovery {
  const quorums = quorumsAmong(situation)
    .filter(({ part, nodes }) => !part && nodes.some(({ group }) => groupIn(situation.spec, group).count > 0))
    .filter((quorum) => lossOf(quorum) ?? !quorum.nodes.some((node) => node.readyWith && !isGone(node)))
    .map((quorum) => ({ ...quorum, survivors: quorum.nodes.filter((node) => hasLog(situation, lost, node)) }));
  const servers = [...new Set(quorums.flatMap(({ nodes }) => nodes))];
  return {
    quorums,
    servers,
    survivors: [...new Set(quorums.flatMap(({ survivors }) => survivors))],
    lostStates: lost.filter(({ node, name }) => name === 'state' && servers.some((one) => one.name === node)),
  };
}

/** A write is acknowledged once a majority has it, so any half of the servers has every such write between them. */
export const mayLoseWrites = ({ nodes, survivors }: Recovery['quorums'][number]): boolean =>
  survivors.length * 2 < nodes.length;

function quorumChange(quorum: Recovery['quorums'][number]): Change {
  const count = `${quorum.survivors.length} of ${quorum.nodes.length} servers still have their data`;
  const change = { action: 'update', kind: 'lost quorum', name: quorum.role } as const;
  if (!mayLoseWrites(quorum)) return { ...change, reason: `${count}, so no write is lost` };
  const reason = `only ${count}, so writes that had reached only the others are lost`;
  return { ...change, reason, losesData: true, needs: ['delete-volumes'] };
}

function serverChange(situation: Situation, { survivors }: Recovery, node: NodeRecord): Change {
  const change = { kind: 'node', name: node.name };
  if (!isWanted(situation.spec, node))
    return goingBack(situation, { ...change, action: 'remove', reason: 'the file does not have it' });
  if (!survivors.includes(node))
    return { ...change, action: 'replace', reason: 'it joins the others afterwards, empty' };
  if (node.instanceId && !isGone(node))
    return { ...change, action: 'restart', reason: 'it keeps its instance and its data' };
  return { ...change, action: 'replace', reason: 'its new instance gets its state volume' };
}

/** Of what an apply would do, a recovery does only what concerns the nodes that are not in service. */
export function recoveryChanges(situation: Situation, recovery: Recovery, ofApply: readonly Change[]): Change[] {
  const servers = new Set(recovery.servers.map(({ name }) => name));
  const urgent = new Set(nodeWork(situation).flatMap(({ node, urgent }) => (urgent ? node.name : [])));
  const covered = new Set(recovery.lostStates.map(volumeLabel));
  const rest = ofApply.filter(({ kind, name, action }) => {
    const [node = ''] = name.split('/');
    if (kind === 'node') return urgent.has(name) && !servers.has(name);
    return kind === 'volume' && !covered.has(name) && (action === 'replace' || urgent.has(node) || servers.has(node));
  });
  return [
    ...recovery.quorums.map(quorumChange),
    ...recovery.servers.map((node) => serverChange(situation, recovery, node)),
    ...rest.map((change) => goingBack(situation, change)),
  ];
}
