import type { VolumeRecord } from '../model/records.ts';
import type { Key } from './table.ts';

/** Where everything is stored. Part of the stored format: add to it, and never rename. */
export const PARTITION = {
  clusters: 'clusters',
  /** Volumes that have outlived their node. */
  kept: 'kept',
  backups: 'backups',
  /** Clusters that Drover has given up. */
  released: 'released',
  findings: (operation: string): string => `findings#${operation}`,
  tokens: (operation: string): string => `tokens#${operation}`,
  inventory: (clusterId: string): string => `inventory#${clusterId}`,
  /** By name, so that the history outlives the cluster. */
  operations: (cluster: string): string => `operations#${cluster}`,
  events: (operation: string): string => `events#${operation}`,
  keptBy: (operation: string): string => `kept#${operation}`,
  journal: (operation: string): string => `journal#${operation}`,
};

const inInventory = (clusterId: string, ...parts: (string | number)[]): Key => ({
  pk: PARTITION.inventory(clusterId),
  sk: parts.join('#'),
});

export const KEY = {
  cluster: (name: string): Key => ({ pk: PARTITION.clusters, sk: name }),
  /** Only clusters whose names start with the same word can have the same node names. */
  nameFamily: (name: string): Key => ({ pk: 'names', sk: firstWord(name) }),
  operation: (cluster: string, id: string): Key => ({ pk: PARTITION.operations(cluster), sk: id }),
  node: (clusterId: string, name: string): Key => inInventory(clusterId, 'node', name),
  volume: (clusterId: string, volume: VolumeRecord): Key =>
    inInventory(clusterId, 'volume', volume.node, volume.name, volume.ordinal),
  launch: (clusterId: string, token: string): Key => inInventory(clusterId, 'launch', token),
  naming: (clusterId: string, id: string): Key => inInventory(clusterId, 'naming', id),
  health: (clusterId: string): Key => inInventory(clusterId, 'health'),
  demand: (clusterId: string): Key => inInventory(clusterId, 'demand'),
  software: (clusterId: string, software: string, key: string): Key => ({
    pk: `software#${clusterId}`,
    sk: `${software}#${key}`,
  }),
  backup: (cluster: string, id: string): Key => ({ pk: PARTITION.backups, sk: `${cluster}#${id}` }),
  released: (name: string, clusterId: string): Key => ({ pk: PARTITION.released, sk: `${name}#${clusterId}` }),
  kept: (volumeId: string): Key => ({ pk: PARTITION.kept, sk: volumeId }),
};

export const OBJECT = {
  spec: (hash: string): string => `specs/${hash}.json`,
  pins: (clusterId: string): string => `clusters/${clusterId}/pins.json`,
  listing: (clusterId: string): string => `clusters/${clusterId}/listing.json`,
};

export const firstWord = (name: string): string => name.replace(/-.*/, '');

export const HISTORY_DAYS = 400;
