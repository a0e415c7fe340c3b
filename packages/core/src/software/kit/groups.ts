import type { Cluster, Member } from '../../model/cluster.ts';
import type { ClusterSpec, GroupSpec } from '../../model/spec.ts';

export type GroupTest = (group: GroupSpec) => boolean;

export const groupsWhere = (spec: ClusterSpec, test: GroupTest): string[] =>
  Object.entries(spec.groups).flatMap(([name, group]) => (test(group) ? [name] : []));

/** An autoscaled group counts with its `min`, so that no setting changes with its size. */
export const countWhere = (spec: ClusterSpec, test: GroupTest): number =>
  Object.values(spec.groups).reduce((sum, group) => sum + (test(group) ? (group.autoscale?.min ?? group.count) : 0), 0);

export const membersWhere = (cluster: Cluster, test: GroupTest): Member[] =>
  cluster.members.filter((member) => test(member.spec));

/** Servers of any software are started before all other nodes. */
export const hasServerRole: GroupTest = (group) => group.roles.some((role) => role.endsWith('-server'));
