import type { ClusterSpec, GroupSpec } from '../../spec/cluster.ts';
import type { Cluster, Member } from '../software.ts';

export type GroupTest = (group: GroupSpec) => boolean;

export const isConsulServer: GroupTest = (group) => group.roles.includes('consul-server');
export const isNomadServer: GroupTest = (group) => group.roles.includes('nomad-server');
export const isNomadClient: GroupTest = (group) => group.roles.includes('nomad-client');
export const runsNomad: GroupTest = (group) => isNomadServer(group) || isNomadClient(group);

/** Every Nomad agent needs a Consul agent of its own. */
export const runsConsul: GroupTest = (group) =>
  isConsulServer(group) || group.roles.includes('consul-client') || runsNomad(group);

export const groupsWhere = (spec: ClusterSpec, test: GroupTest): string[] =>
  Object.entries(spec.groups).flatMap(([name, group]) => (test(group) ? [name] : []));

export const countWhere = (spec: ClusterSpec, test: GroupTest): number =>
  Object.values(spec.groups).reduce((sum, group) => sum + (test(group) ? group.count : 0), 0);

export const membersWhere = (cluster: Cluster, test: GroupTest): Member[] =>
  cluster.members.filter((member) => test(member.spec));
