import { required } from '../errors.ts';
import type { VolumeRecord } from '../model/records.ts';
import { nodeName, type ClusterSpec, type GroupSpec } from '../model/spec.ts';
import { softwareOn } from '../software/registry.ts';
import type { Situation } from './situation.ts';

export interface WantedNode {
  readonly name: string;
  readonly group: string;
  readonly index: number;
  /** It is added only for the time of a roll. */
  readonly surge?: boolean;
}

const upTo = (count: number): number[] => Array.from({ length: count }, (_, index) => index + 1);

export const groupIn = (spec: ClusterSpec, name: string): GroupSpec => required(spec.groups[name], `group ${name}`);

const indexesByGroup = new WeakMap<GroupSpec, ReadonlySet<number>>();

/** Gives the numbers of the nodes that a group should have. Whatever adds, removes or keeps nodes goes by this alone. */
export function wantedIndexes(group: GroupSpec): ReadonlySet<number> {
  const indexes = indexesByGroup.get(group) ?? new Set(group.indexes ?? upTo(group.count));
  indexesByGroup.set(group, indexes);
  return indexes;
}

export const wantedNodes = (spec: ClusterSpec): WantedNode[] =>
  Object.entries(spec.groups).flatMap(([group, settings]) =>
    [...wantedIndexes(settings)].map((index) => ({ name: nodeName(spec.name, group, index), group, index })),
  );

export function isWanted(spec: ClusterSpec, { group, index }: WantedNode): boolean {
  const settings = spec.groups[group];
  return settings !== undefined && wantedIndexes(settings).has(index);
}

/** A surge node that a later file has come to want is a node like any other. */
export const isSurge = (spec: ClusterSpec, node: WantedNode): boolean => node.surge === true && !isWanted(spec, node);

/** The user's tags on a node's instance and volumes. */
export const wantedTags = (spec: ClusterSpec, node: WantedNode): Record<string, string> => ({
  Name: node.name,
  ...spec.tags,
  ...groupIn(spec, node.group).tags,
});

/** The records that a node's volumes start with. */
export function wantedVolumes(spec: ClusterSpec, node: WantedNode): VolumeRecord[] {
  return Object.entries(groupIn(spec, node.group).volumes).flatMap(([name, volume]) =>
    upTo(volume.count).map((ordinal): VolumeRecord => {
      const volumeId = volume.volumeIds?.[(node.index - 1) * volume.count + ordinal - 1];
      const made = volume.snapshot ? 'snapshot' : 'blank';
      return {
        node: node.name,
        name,
        ordinal,
        device: volume.devices[ordinal - 1] ?? '',
        origin: volumeId ? 'brought' : made,
        retain: volumeId !== undefined || volume.retain,
        size: volume.size,
        volumeId,
        madeFrom: volume.snapshot,
        generation: 0,
      };
    }),
  );
}

/** How a volume is named to the user: `data`, then `data-2` and so on for the rest of a `count`. */
const diskName = ({ name, ordinal }: VolumeRecord): string => (ordinal > 1 ? `${name}-${ordinal}` : name);
export const volumeLabel = (volume: VolumeRecord): string => `${volume.node}/${diskName(volume)}`;

export const isSameDisk = (a: VolumeRecord, b: VolumeRecord): boolean => a.name === b.name && a.ordinal === b.ordinal;

/** Whether a volume holds the state of the node's agents, which belongs to the node's name and its cluster's secrets. */
export const isNodeState = (spec: ClusterSpec, group: GroupSpec, { name }: VolumeRecord): boolean =>
  name === 'state' && softwareOn(group, spec).length > 0;

/** A volume that the file names by id is that one only, and one that the file brought stays only while it is named. */
export const isSameSource = (recorded: VolumeRecord, wanted: VolumeRecord): boolean =>
  (recorded.origin !== 'brought' && wanted.origin !== 'brought') || recorded.volumeId === wanted.volumeId;

export const stillFits = (recorded: VolumeRecord, wanted: VolumeRecord): boolean =>
  isSameDisk(recorded, wanted) && isSameSource(recorded, wanted);

/** A node's recorded volumes that the file no longer has. One is retained if its record or the file says so. */
export function unwantedVolumes(
  { spec, volumesOf }: Pick<Situation, 'spec' | 'volumesOf'>,
  node: WantedNode,
): VolumeRecord[] {
  const wanted = isWanted(spec, node) ? wantedVolumes(spec, node) : [];
  const group = spec.groups[node.group];
  return volumesOf(node.name)
    .filter((volume) => !wanted.some((one) => stillFits(volume, one)))
    .map((volume) => (!volume.retain && group?.volumes[volume.name]?.retain ? { ...volume, retain: true } : volume));
}
