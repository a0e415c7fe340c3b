import type { Cluster, Endpoint } from '../../model/cluster.ts';
import type { ClusterSpec } from '../../model/spec.ts';
import type { RoleAccess } from './role-access.ts';
import type { ClusterSecrets, IssuedSecrets } from './secrets.ts';

export interface Credentials {
  readonly env: Readonly<Record<string, string>>;
  /** Variables that the CLI sets to the path of a file that it writes. */
  readonly files: Readonly<Record<string, { readonly name: string; readonly content: string }>>;
  /** The keys are the names of Kubernetes clusters. */
  readonly kubeconfigs?: Readonly<Record<string, string>>;
}

/** An API that `drover tunnel` can forward. Its certificate must name localhost. */
export interface Tunnel {
  /** Messages call the software by this name. */
  readonly title: string;
  /** The nodes with this role serve the API. */
  readonly role: string;
  /** The stack's session document lets holders of a role reach this port, so the API must check tokens. */
  readonly port: number;
  /** The software's own command reads the API's address and its CA from these variables. */
  readonly variables: { readonly address: string; readonly ca: string };
}

/** Something that the file lets workloads do, or keeps them from, in the words of a plan. */
export interface Permission {
  readonly kind: string;
  readonly name: string;
  readonly detail: string;
  readonly allows: boolean;
}

/** What `drover release` gives a cluster's next owner, beside the credentials. */
export interface Handover {
  /** The contents by file name. */
  files?(issued: IssuedSecrets): Record<string, string>;
  /** Says what Drover has done for the software, and its owner must now do. */
  notes(cluster: Cluster): string[];
}

/** How an operator reaches the software and signs in to it. */
export interface OperatorAccess {
  endpoints(cluster: Cluster): Endpoint[];
  credentials(cluster: Cluster, secrets: ClusterSecrets, issued: IssuedSecrets): Credentials;
  readonly tunnel?: Tunnel;
  readonly roles?: RoleAccess;
  readonly handover?: Handover;
  /** A plan marks one that allows when it comes, and one that denies when it goes. */
  permissions?(spec: ClusterSpec): Permission[];
}
