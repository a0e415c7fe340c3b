import type { Change } from '../model/change.ts';
import type { NodeRecord, VolumeRecord } from '../model/records.ts';
import { holdsState, softwareWithState } from '../software/backed-up.ts';
import type { Drift } from './drift.ts';
import type { Situation } from './situation.ts';
import { groupIn, isWanted, volumeLabel } from './wanted.ts';

interface RestoreInput {
  readonly situation: Situation;
  readonly drift?: Drift;
  /** What an apply of the same file would do. */
  readonly changes: readonly Change[];
  /** The file's volumes that the cluster lacks, each with where it comes from. */
  readonly volumes: readonly VolumeRecord[];
  readonly takenAt: string;
}

const isRunning = ({ instanceId, broken }: NodeRecord): boolean => instanceId !== undefined && broken === undefined;

/**
 * A restore or a recovery goes back to the last file that succeeded, so what a failed apply had added goes. The user has
 * not taken it out of any file, so a machine goes only with consent, and a volume is kept.
 */
export function goingBack({ spec, nodes }: Situation, change: Change): Change {
  if (change.action !== 'remove') return change;
  const { action, kind, name } = change;
  const reason = 'the last file that was applied whole does not have it';
  if (kind === 'volume') return { action, kind, name, reason: `${reason}; it is kept` };
  const node = nodes.find((one) => kind === 'node' && one.name === name);
  if (!node || !isRunning(node) || groupIn(spec, node.group).disposable) return change;
  return { ...change, reason, needs: [...new Set([...(change.needs ?? []), 'allow-remove' as const])] };
}

function serverChange({ situation }: RestoreInput, node: NodeRecord): Change {
  const { volumes } = groupIn(situation.spec, node.group);
  const reason = `it starts empty${volumes.state ? ', and its state volume is kept' : ''}`;
  const needs = isRunning(node) && node.readyWith ? (['allow-replace'] as const) : undefined;
  const change = { kind: 'node', name: node.name, reason, ...(needs && { needs }) };
  return isWanted(situation.spec, node)
    ? { ...change, action: 'replace' }
    : goingBack(situation, { ...change, action: 'remove' });
}

function volumeChange({ drift }: RestoreInput, volume: VolumeRecord): Change {
  const name = volumeLabel(volume);
  const isLost = drift?.lost.some((one) => volumeLabel(one) === name);
  const change = { action: isLost ? 'replace' : 'create', kind: 'volume', name } as const;
  if (volume.volumeId) return { ...change, action: 'update', reason: `the kept ${volume.volumeId} comes back` };
  if (volume.snapshot) return { ...change, reason: `from the backup's snapshot ${volume.snapshot}` };
  const content = volume.origin === 'snapshot' ? "from the file's snapshot" : 'BLANK';
  const reason = `${content}: it was not kept, and no backup has it`;
  return { ...change, reason, ...(isLost && { losesData: true, needs: ['delete-volumes'] as const }) };
}

/** What `restore` would do: an apply of the file, but for the servers and for the volumes that come back. */
export function restoreChanges(input: RestoreInput): Change[] {
  const { situation, volumes, takenAt } = input;
  const { spec, nodes } = situation;
  const servers = nodes.filter(({ group, instanceId }) => instanceId && holdsState(groupIn(spec, group), spec));
  const losesData = nodes.some(({ readyWith }) => readyWith);
  const own = [
    ...softwareWithState(spec).map(({ name }): Change => {
      const reason = `goes back to the backup of ${takenAt}`;
      return { action: 'replace', kind: 'state', name, reason, ...(losesData && { losesData }) };
    }),
    ...servers.map((node) => serverChange(input, node)),
    ...volumes.map((volume) => volumeChange(input, volume)),
  ];
  const covered = new Set([
    ...own.map(({ kind, name }) => `${kind} ${name}`),
    ...servers.map(({ name }) => `volume ${name}/state`),
  ]);
  const rest = input.changes.filter(({ kind, name }) => !covered.has(`${kind} ${name}`));
  return [...rest.map((change) => goingBack(situation, change)), ...own];
}
