import type { Cluster, PolicyStatement } from '../../model/cluster.ts';
import type { Resource } from '../../model/resources.ts';
import type { ClusterSpec, GroupSpec } from '../../model/spec.ts';

export interface PortRule {
  readonly description: string;
  readonly protocol: 'tcp' | 'udp';
  readonly ports: { readonly from: number; readonly to: number };
  /** The names of the groups that listen. */
  readonly groups: readonly string[];
  /** The names of the groups that connect, `operators` for `network.allowedInboundCidrs`, or other blocks. */
  readonly sources: readonly string[] | 'operators' | { readonly cidrs: readonly string[] };
}

export const onePort = (port: number): PortRule['ports'] => ({ from: port, to: port });

/** A port of the cluster's network load balancer, passed through as TCP. */
export interface Listener {
  readonly port: number;
  readonly groups: readonly string[];
  /** An HTTPS path that answers 200 without a token while the node should get traffic. Default: a TCP check. */
  readonly healthPath?: string;
  /** Hides clients' addresses from the nodes, so that a node can reach itself through the balancer. */
  readonly hairpin?: boolean;
}

/** What a group's instances need from EC2. It takes effect at launch. */
export interface MachineNeeds {
  /** These tags go on the instances only, not on their volumes. */
  readonly tags?: Readonly<Record<string, string>>;
}

/** Addresses that the software routes inside its cluster, which hide the same addresses of the VPC. */
export interface InnerBlock {
  readonly cidr: string;
  /** What it is, in words that can follow "overlaps". */
  readonly use: string;
  readonly hint: string;
}

/** A further security group on some groups' nodes, whose rules Drover leaves to the software. */
export interface DelegatedGroup {
  readonly name: string;
  readonly groups: readonly string[];
  readonly tags: Readonly<Record<string, string>>;
}

/**
 * An IAM role for one workload. The nodes of `groups` may assume it, but only with the external id in
 * `Pins.workloadRoles`, which the software gives to that workload alone.
 */
export interface WorkloadRole {
  /** The workload, in words that can follow "for". */
  readonly title: string;
  readonly groups: readonly string[];
  readonly rights: readonly PolicyStatement[];
}

/** What the software needs from AWS. It only declares these; the steps make and remove them. */
export interface AwsNeeds {
  ports(spec: ClusterSpec): PortRule[];
  listeners?(spec: ClusterSpec): Listener[];
  delegatedGroups?(cluster: Cluster): DelegatedGroup[];
  /**
   * Lists further AWS resources, by a key that is unique among all software. What is under a key that goes away is
   * removed, so the key must hold whatever cannot be changed in place.
   */
  resources?(cluster: Cluster): Record<string, Resource>;
  machine?(cluster: Pick<Cluster, 'name' | 'id' | 'spec'>, group: GroupSpec): MachineNeeds;
  /** With more than 1, containers that have a network of their own reach the metadata service, and so the node's role. */
  metadataHops?(spec: ClusterSpec, group: GroupSpec): number;
  innerBlocks?(spec: ClusterSpec, group: GroupSpec): InnerBlock[];
  /** Lists the IAM statements that a group's nodes need. */
  rights?(cluster: Cluster, group: GroupSpec): PolicyStatement[];
  /** Lists roles by a name with a dot, which no group's has. */
  workloadRoles?(cluster: Cluster): Record<string, WorkloadRole>;
  /** Says from the file alone whether either will give any. Such a group cannot bring its own instance profile. */
  needsRights?(spec: ClusterSpec, group: GroupSpec): boolean;
}
