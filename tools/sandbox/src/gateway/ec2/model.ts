import { randomBytes } from 'node:crypto';
import type { Hosts } from '../../hosts/hosts.ts';
import type { Background } from '../background.ts';
import type { FaultBox } from '../faults.ts';
import type { Zone } from '../hosted-zones.ts';
import type { Identities, InstanceProfile } from '../iam/identities.ts';
import type { Keyring } from '../iam/keyring.ts';
import type { Need, Tags } from '../iam/needs.ts';
import type { Params } from '../params.ts';
import type { Keys } from '../services/kms.ts';
import type { Latency } from '../types.ts';
import type { Image } from './images.ts';
import type { Lag } from './lag.ts';
import type { InstanceType, Topology } from './topology.ts';

export type InstanceState = 'pending' | 'running' | 'stopping' | 'stopped' | 'shutting-down' | 'terminated';

export interface Instance {
  readonly id: string;
  readonly reservationId: string;
  readonly launchIndex: number;
  readonly clientToken?: string;
  readonly image: Image;
  type: InstanceType;
  readonly zone: string;
  readonly vpcId: string;
  readonly subnetId: string;
  readonly privateIp: string;
  readonly networkInterface: { readonly id: string; tags: Tags };
  readonly keyName?: string;
  readonly userData?: Buffer;
  readonly spot: boolean;
  readonly metadataOptions: Readonly<Record<string, string>>;
  readonly volumes: Set<Volume>;
  readonly getsPublicIp: boolean;
  profile?: InstanceProfile;
  profileAssociationId: string;
  publicIp?: string;
  elasticIp?: { readonly allocationId: string; readonly associationId: string };
  groupIds: readonly string[];
  state: InstanceState;
  stateReason?: { readonly code: string; readonly message: string };
  startedAt: number;
  tags: Tags;
}

export interface Attachment {
  readonly instance: Instance;
  readonly device: string;
  readonly time: number;
  status: 'attaching' | 'attached' | 'detaching' | 'busy';
  deleteOnTermination: boolean;
}

export interface VolumeShape {
  readonly size: number;
  readonly volumeType: string;
  readonly iops?: number;
  readonly throughput?: number;
}

export interface Volume {
  readonly id: string;
  readonly zone: string;
  readonly encrypted: boolean;
  readonly kmsKeyId?: string;
  readonly snapshotId?: string;
  readonly createdAt: number;
  /** A root volume is only a record: the host's own file system stands for it. */
  readonly root: boolean;
  readonly modifications: {
    readonly from: VolumeShape;
    readonly to: VolumeShape;
    readonly at: number;
    state: string;
  }[];
  shape: VolumeShape;
  state: 'creating' | 'available' | 'in-use' | 'deleting' | 'error';
  attachment?: Attachment;
  tags: Tags;
}

export interface Snapshot {
  readonly id: string;
  /** For a copy: the first snapshot, under whose id the hosts keep the data. */
  readonly dataOf?: string;
  readonly volumeId: string;
  readonly size: number;
  readonly encrypted: boolean;
  readonly createdAt: number;
  state: 'pending' | 'completed' | 'error';
  tags: Tags;
}

/** A load balancer's place in the network. It has one address, however many subnets it holds. */
export interface LoadBalancer {
  readonly dnsName: string;
  readonly isPublic: boolean;
  readonly vpcId: string;
  readonly privateIp: string;
  readonly subnetIds: readonly string[];
  readonly groupIds: readonly string[];
}

/** Instances, volumes and snapshots live here; networks live in moto, seen through `topology`. */
export interface Ec2 {
  readonly instances: Map<string, Instance>;
  readonly volumes: Map<string, Volume>;
  readonly snapshots: Map<string, Snapshot>;
  /** By ARN. */
  readonly loadBalancers: Map<string, LoadBalancer>;
  /** Route 53's, by id. */
  readonly zones: Map<string, Zone>;
  readonly topology: Topology;
  readonly hosts: () => Hosts;
  /** Resolves once the hosts know of every change made before the call. */
  readonly syncNetwork: () => Promise<void>;
  readonly background: Background;
  readonly faults: FaultBox;
  readonly identities: Identities;
  readonly keyring: Keyring;
  readonly keys: Keys;
  defaultKeyArn?: string;
  readonly latency: Latency;
  /** Only a hostile account lags. */
  readonly lag?: Lag;
  /** Whether the account's default puts tags in instance metadata. */
  readonly metadataTags?: boolean;
  readonly onStateChange?: (instanceId: string, state: InstanceState) => void;
}

export interface Ec2Call {
  readonly params: Params;
  /** For the permissions that do not follow from the ids in the call. */
  authorize(needs: () => Promise<Need[]>): Promise<void>;
}

export type Actions = Readonly<Record<string, (call: Ec2Call) => object | Promise<object>>>;

export const newId = (prefix: string): string => `${prefix}-0${randomBytes(8).toString('hex')}`;

export const isoTime = (time: number): string => new Date(time).toISOString();

export const liveInstances = ({ instances }: Pick<Ec2, 'instances'>): Instance[] =>
  [...instances.values()].filter((instance) => instance.state !== 'terminated');

/** Has the hosts make a volume's disk, from its snapshot's data if it has one. */
export const createDisk = (ec2: Ec2, { id, shape, snapshotId }: Volume): Promise<void> =>
  ec2.hosts().createDisk(id, shape.size, ec2.snapshots.get(snapshotId ?? '')?.dataOf ?? snapshotId);
