import type { Resource } from './resources.ts';
import type { GroupSpec } from './spec.ts';

export type Architecture = 'amd64' | 'arm64';

export type Scheme = 'internal' | 'public';

export interface SubnetPlacement {
  readonly subnetId: string;
  readonly zone: string;
  readonly cidr: string;
}

export interface ImagePin {
  /** What the file said. The pin holds for as long as the file says the same. */
  readonly source: string;
  readonly imageId: string;
  readonly architecture: Architecture;
  readonly rootDevice: string;
  readonly rootSize: number;
}

export interface FormerType {
  readonly name: string;
  readonly bus: 'nvme' | 'xen';
  readonly architecture?: Architecture;
  readonly hasInstanceStore: boolean;
}

/** What a group's names resolved to in the account. */
export interface GroupPlacement {
  readonly image: ImagePin;
  /** The image before that, for as long as nodes run it: the earlier file goes back to it. */
  readonly formerImage?: ImagePin;
  /** The default size of root disks in GiB, which the group's first roles gave it. Groups of release 0.1 have none. */
  readonly roleRootSize?: number;
  /** In order of preference, each with the zones that offer it. */
  readonly instanceTypes: readonly { name: string; bus: 'nvme' | 'xen'; zones: readonly string[] }[];
  /** The types that the file has dropped, and that nodes may still have. */
  readonly formerTypes?: readonly FormerType[];
  /** The memory of the smallest of those types, in MiB. */
  readonly memory?: number;
  /** The MHz of all processors of the weakest of those types. */
  readonly cpu?: number;
  /** The IPv4 blocks of the group's VPC. */
  readonly vpcBlocks?: readonly string[];
  /** Absent, and `subnets` empty, in the network that Drover creates. */
  readonly vpcId?: string;
  readonly subnets: readonly SubnetPlacement[];
  /** The user's own groups. */
  readonly securityGroupIds: readonly string[];
  /** The user's own instance profile. */
  readonly instanceProfileArn?: string;
  /** For a group in the network that Drover creates. A zone's position decides its blocks, so zones are only added. */
  readonly created?: { readonly cidr: string; readonly zones: readonly string[] };
  /** For a group behind the load balancer in an existing network: the balancer's subnet in each of the group's zones. */
  readonly balancerSubnets?: readonly SubnetPlacement[];
  /** The same for the balancers of the group's exposed ports. */
  readonly exposedSubnets?: Readonly<Partial<Record<Scheme, readonly SubnetPlacement[]>>>;
}

/** Gives the size of a group's root disks, in GiB. */
export const rootSizeOf = ({ rootVolume }: GroupSpec, placement: GroupPlacement | undefined): number =>
  rootVolume.size ?? Math.max(placement?.image.rootSize ?? 0, placement?.roleRootSize ?? 0);

/** All that launching a group's nodes needs, once the network step has run. */
export interface GroupNetwork {
  readonly vpcId: string;
  readonly subnets: readonly SubnetPlacement[];
  /** Drover's groups, then the user's. */
  readonly securityGroupIds: readonly string[];
  /** Absent for nodes with no agent and no policies. */
  readonly instanceProfileArn?: string;
}

export interface LoadBalancerRecord {
  readonly arn: string;
  readonly dnsName: string;
  /** The Route 53 zone of that name, which an alias needs. */
  readonly zoneId?: string;
  /** The ARNs of its target groups, by the listener's port. */
  readonly targetGroups?: Readonly<Record<number, string>>;
}

interface PinnedFile {
  readonly url: string;
  readonly sha256: string;
}

export interface ReleasePin {
  readonly version: string;
  /** For a release of system packages, the file is Debian's and `rpm` is the other. */
  readonly archives: Readonly<Partial<Record<Architecture, PinnedFile & { readonly rpm?: PinnedFile }>>>;
}

/** What defaults and names resolved to. Kept in S3, as a hundred groups outgrow a table item. */
export interface Pins {
  readonly placements: Readonly<Record<string, GroupPlacement>>;
  readonly releases: Readonly<Record<string, ReleasePin>>;
  /** What software installs beside its release, by name. */
  readonly addons?: Readonly<Record<string, ReleasePin>>;
  /** The names of the software's revisions that the nodes are to have. Clusters of release 0.1 have none. */
  readonly revisions?: readonly string[];
  readonly networks: Readonly<Record<string, GroupNetwork>>;
  readonly loadBalancer?: LoadBalancerRecord;
  /** The balancers of the exposed ports. */
  readonly exposed?: Readonly<Partial<Record<Scheme, LoadBalancerRecord>>>;
  /** By software: the addresses that its `serverTag` last led to. */
  readonly taggedServers?: Readonly<Record<string, readonly string[]>>;
  /** The roles of `AwsNeeds.workloadRoles`. An external id is of use only together with a node's own credentials. */
  readonly workloadRoles?: Readonly<Record<string, { readonly arn: string; readonly externalId: string }>>;
  /** What software has asked for, recorded before it is made. */
  readonly resources?: Readonly<Record<string, { readonly wanted: Resource; readonly id?: string }>>;
}
