import type { Architecture, Pins } from './pins.ts';
import type { ClusterSpec, GroupSpec } from './spec.ts';

export interface PolicyStatement {
  readonly Effect: 'Allow' | 'Deny';
  readonly Action: readonly string[];
  readonly Resource: readonly string[];
  readonly Condition?: Readonly<Record<string, Readonly<Record<string, string | readonly string[]>>>>;
}

/** A node that has an instance. */
export interface Member {
  readonly name: string;
  readonly group: string;
  readonly index: number;
  readonly spec: GroupSpec;
  readonly instanceId: string;
  readonly architecture: Architecture;
  readonly zone: string;
  readonly privateIp: string;
  readonly privateDnsName?: string;
  readonly publicIp?: string;
  /** `new` until this instance has been ready, `leaving` once a round has chosen to disturb it, `dead` when broken. */
  readonly standing?: 'new' | 'serving' | 'leaving' | 'dead';
  /** Its state is from an earlier node, or has outlived a quorum. */
  readonly adopted?: boolean;
  /** The cluster's rotation when the node last enrolled. Absent before the first. */
  readonly rotation?: number;
  /** By software: the releases that are installed. In an upgrade they lag behind the pins. */
  readonly versions?: Readonly<Record<string, string>>;
}

/** A cluster as plain data. */
export interface Cluster {
  readonly name: string;
  readonly id: string;
  readonly aws: { readonly partition: string; readonly region: string; readonly account: string };
  /** The tags that mark a resource as this cluster's. */
  readonly ownerTags: Readonly<Record<string, string>>;
  readonly spec: ClusterSpec;
  readonly pins: Pins;
  readonly members: readonly Member[];
  /** The id of the `drover rotate` that is running. Only in the step that builds the network. */
  readonly rotatedBy?: string;
  /** The stack's replacements for download sites, by name. */
  readonly mirrors?: Readonly<Record<string, string>>;
  /** What the stack asks of the volumes that software makes. */
  readonly company?: { readonly keyArn?: string; readonly tags: Readonly<Record<string, string>> };
  /** The clusters of `Joining.clusters`, by name. Only in the steps that act on nodes. */
  readonly joined?: Readonly<Record<string, Cluster>>;
}

export interface Endpoint {
  readonly name: string;
  readonly url: string;
  readonly ui?: string;
  /** From where it can be reached, in words. */
  readonly access: string;
}
