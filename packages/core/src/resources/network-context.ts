import { createHash } from 'node:crypto';
import type { ResourceType, TagSpecification } from '../aws/ec2.ts';
import type { Aws } from '../aws/services.ts';
import type { Clock } from '../clock.ts';
import type { Cluster } from '../model/cluster.ts';
import type { Progress } from '../model/progress.ts';
import type { Settings } from '../settings.ts';
import { ownerTags, TAG, toTagList, type Owner } from '../tags.ts';

export type NetworkAws = Aws<'ec2' | 'elb' | 'classicElb' | 'iam' | 'kms' | 'logs' | 'route53'>;

export interface NetworkDeps {
  readonly aws: NetworkAws;
  readonly settings: Settings;
  readonly clock: Clock;
}

/** One run of a network step for one cluster. */
export interface NetworkContext extends NetworkDeps {
  readonly owner: Owner;
  readonly progress: Progress;
}

export interface ClusterNetworkContext extends NetworkContext {
  readonly cluster: Cluster;
}

export const networkContext = (
  { aws, settings, clock }: NetworkDeps,
  cluster: Cluster,
  progress: Progress,
): ClusterNetworkContext => ({
  aws,
  settings,
  clock,
  cluster,
  progress,
  owner: { stack: settings.stack, cluster: cluster.name, clusterId: cluster.id },
});

/** What the names of a cluster's resources follow from. */
export type Naming = Pick<NetworkContext, 'owner' | 'settings'>;

/** Makes a name unique in the account, also where IAM spans regions. Stored in names: never change it. */
export const fingerprint = ({ owner, settings }: Naming, ...words: string[]): string =>
  createHash('sha256')
    .update(JSON.stringify([settings.region, owner.stack, owner.cluster, owner.clusterId, ...words]))
    .digest('hex')
    .slice(0, 12);

export const partTags = (context: ClusterNetworkContext, part: string): Record<string, string> => ({
  ...context.cluster.spec.tags,
  Name: `${context.owner.cluster}/${part}`,
  ...ownerTags(context.owner),
  [TAG.part]: part,
});

export const tagged = (
  context: ClusterNetworkContext,
  ResourceType: ResourceType,
  part: string,
  more: Readonly<Record<string, string>> = {},
): { TagSpecifications: TagSpecification[] } => ({
  TagSpecifications: [{ ResourceType, Tags: toTagList({ ...more, ...partTags(context, part) }) }],
});

/** IAM and load balancers take fewer characters than EC2, and IAM takes keys that differ only in case for one. */
export function portable<T extends { Key: string; Value: string }>(tags: readonly T[]): T[] {
  const plain = tags.filter(({ Key, Value }) => /^[\p{L}\p{Z}\p{N}_.:/=+@-]+$/u.test(Key + Value));
  return [...new Map(plain.map((tag) => [tag.Key.toLowerCase(), tag])).values()];
}

export const portableTags = (context: ClusterNetworkContext, part: string): { Key: string; Value: string }[] =>
  portable(toTagList(partTags(context, part)));
