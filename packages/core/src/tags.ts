import type { Settings } from './settings.ts';

/** The tags by which Drover finds what it owns, and to which IAM limits it. Stored on resources: never rename one. */
export const TAG = {
  stack: 'drover:stack',
  cluster: 'drover:cluster',
  /** Tells a cluster from an earlier one of the same name, whose kept volumes may still exist. */
  clusterId: 'drover:cluster-id',
  group: 'drover:group',
  node: 'drover:node',
  /** On instances and volumes that nodes may use before `node` is set, which takes a call for each node. */
  claimed: 'drover:claimed',
  /** On instances: the client token of the launch. */
  launch: 'drover:launch',
  /** On volumes and network parts: which of the cluster's resources this is. */
  part: 'drover:part',
  /** On snapshots: the id of the backup. */
  backup: 'drover:backup',
  /** On copies of snapshots and replicas of keys: a mark that only the holder of the cluster's secrets can match. */
  copy: 'drover:copy',
  /** Set by the owner of a volume, snapshot, secret or key to the name of the cluster that may use it. */
  allow: 'drover:allow',
} as const;

export interface Owner {
  readonly stack: string;
  readonly cluster: string;
  readonly clusterId: string;
}

export const ownerTags = (owner: Owner): Record<string, string> => ({
  [TAG.stack]: owner.stack,
  [TAG.cluster]: owner.cluster,
  [TAG.clusterId]: owner.clusterId,
});

/** The tags that the stack sets or requires, for what does not carry all of a file's. */
export const companyTags = (
  company: Settings['company'],
  ofFile: Readonly<Record<string, string>>,
): Record<string, string> => ({
  ...Object.fromEntries(Object.entries(ofFile).filter(([key]) => company?.requiredTags?.includes(key))),
  ...company?.tags,
});

/** EC2 filters for everything that one cluster owns. */
export const ownerFilters = (owner: Owner): { Name: string; Values: string[] }[] =>
  Object.entries(ownerTags(owner)).map(([key, value]) => ({ Name: `tag:${key}`, Values: [value] }));

export const toTagList = (tags: Record<string, string>): { Key: string; Value: string }[] =>
  Object.entries(tags).map(([Key, Value]) => ({ Key, Value }));

/** Whether a node may have been told of this instance or volume. */
export const isClaimed = (tags: { Key?: string }[] | undefined): boolean =>
  tags?.some(({ Key }) => Key === TAG.node || Key === TAG.claimed) ?? false;

export const tagValue = (tags: { Key?: string; Value?: string }[] | undefined, key: string): string | undefined =>
  tags?.find((tag) => tag.Key === key)?.Value;
