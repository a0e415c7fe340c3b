import { required } from '../../../errors.ts';
import type { Cluster, PolicyStatement } from '../../../model/cluster.ts';
import { placed, type PlacedReference } from '../../../model/fields/secret-reference.ts';
import type { ClusterSpec, GroupSpec } from '../../../model/spec.ts';
import type { Agent, AgentSection } from '../agent.ts';
import type { RemoteFields } from './fields.ts';

/*
 * A cluster is a guest of a Consul or Nomad whose trust and ACLs are not its own. With `join` it adds agents to that
 * one's servers. With `federation` its own servers form a further datacenter or region.
 */

export const KINDS = ['join', 'federation'] as const;

export interface Remote extends RemoteFields {
  readonly kind: (typeof KINDS)[number];
}

export const sectionOf = (agent: Agent, spec: ClusterSpec): AgentSection => agent.section(spec) || {};

export function remoteOf(agent: Agent, spec: ClusterSpec): Remote | undefined {
  const section = sectionOf(agent, spec);
  const kind = KINDS.find((one) => section[one]);
  return kind && { kind, ...section[kind] };
}

export const hasJoined = (agent: Agent, spec: ClusterSpec): boolean => remoteOf(agent, spec)?.kind === 'join';
export const isSecondary = (agent: Agent, spec: ClusterSpec): boolean => remoteOf(agent, spec)?.kind === 'federation';

/** Gives the joined cluster or the primary, if that belongs to this stack. */
export function hostOf(agent: Agent, cluster: Cluster): Cluster | undefined {
  const name = remoteOf(agent, cluster.spec)?.cluster;
  return name === undefined ? undefined : required(cluster.joined?.[name], `the joined cluster ${name}`);
}

export const ownRealm = (agent: Agent, spec: ClusterSpec): string =>
  required(sectionOf(agent, spec)[agent.realm.field], `${agent.program}.${agent.realm.field}`);

/** Gives the datacenter or region of the joined cluster or the primary, or else the cluster's own. */
export function homeRealm(agent: Agent, cluster: Cluster): string {
  const { spec } = hostOf(agent, cluster) ?? cluster;
  return remoteOf(agent, spec)?.[agent.realm.field] ?? ownRealm(agent, spec);
}

/** The datacenter or region that the cluster's agents are in. */
export const realmOf = (agent: Agent, cluster: Cluster): string =>
  hasJoined(agent, cluster.spec) ? homeRealm(agent, cluster) : ownRealm(agent, cluster.spec);

/** Sets a guest's ACL objects apart, also from those of a cluster of the same name under another stack. */
export const guestName = ({ name, id }: Cluster): string => `${name}-${id.slice(0, 8)}`;

/** Gives the prefix of the names of the cluster's ACL policies and roles. */
export const aclPrefix = (agent: Agent, cluster: Cluster, plain = 'drover'): string =>
  remoteOf(agent, cluster.spec) ? `${plain}-${guestName(cluster)}` : plain;

export const GUEST_MARK = 'Added by Drover';

/**
 * Gives the prefix of the descriptions of the cluster's ACL objects. No mark is a prefix of another, so no cluster
 * revokes another's.
 */
export const aclMark = (agent: Agent, cluster: Cluster): string =>
  remoteOf(agent, cluster.spec) ? `${GUEST_MARK} [${guestName(cluster)}]` : 'Managed by Drover';

/** Tests whether a group's agents look the foreign servers up in EC2. They cannot do that through a proxy. */
export const looksUpServers = (agent: Agent, spec: ClusterSpec, group: GroupSpec): boolean =>
  remoteOf(agent, spec)?.tag !== undefined &&
  spec.network.proxy === undefined &&
  (hasJoined(agent, spec) || agent.isServer(group));

export const lookupRights = (agent: Agent, spec: ClusterSpec, group: GroupSpec): PolicyStatement[] =>
  looksUpServers(agent, spec, group) ? [{ Effect: 'Allow', Action: ['ec2:DescribeInstances'], Resource: ['*'] }] : [];

/** Lists the user's secrets with which a guest joins servers outside this stack. */
export function remoteSecrets(agent: Agent, spec: ClusterSpec): PlacedReference[] {
  const remote = remoteOf(agent, spec);
  const fields = ['ca', 'caKey', 'gossipKey', 'token'] as const;
  return remote ? fields.flatMap((field) => placed([agent.program, remote.kind, field], remote[field])) : [];
}
