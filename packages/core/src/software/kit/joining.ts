import type { Authority } from '../../crypto/authority.ts';
import type { Problem } from '../../errors.ts';
import type { Refused } from '../../model/change-rules.ts';
import type { Cluster, Member } from '../../model/cluster.ts';
import type { ClusterSpec } from '../../model/spec.ts';
import type { Credentials } from './access.ts';
import type { PortRule } from './aws-needs.ts';
import type { ClusterSecrets, IssuedSecrets } from './secrets.ts';
import type { Session } from './session.ts';

/** Its sources are groups of another cluster. */
export type PeerPortRule = Omit<PortRule, 'sources'> & { readonly sources: readonly string[] };

/** Another cluster of this stack, and where the cluster file names it. */
export interface JoinedCluster {
  readonly path: Problem['path'];
  readonly cluster: string;
}

/** How a cluster, the guest, joins the same software in another cluster, the host. */
export interface Joining {
  /** Lists the other clusters of this stack that the file joins. Joining one gives the use of its secrets. */
  clusters(spec: ClusterSpec): JoinedCluster[];
  /** Checks that the host can be joined as the file says. `others` are the clusters that have joined it already. */
  check(spec: ClusterSpec, host: ClusterSpec, others: readonly ClusterSpec[]): Problem[];
  /** Says why the host would not admit agents of this release. */
  refusesVersion?(version: string, host: Pick<Cluster, 'spec' | 'pins'>): Refused;
  /** Gives the EC2 tag of servers outside this stack. Their addresses are kept in `pins.taggedServers`. */
  serverTag(spec: ClusterSpec): { readonly key: string; readonly value: string } | undefined;
  /** Lists the ports to open to a host, to a guest, or to another guest of the same host. */
  portsToPeer(spec: ClusterSpec, peer: ClusterSpec): PeerPortRule[];
  /** Gives the CA that signs the nodes' certificates, if it is not the cluster's own. */
  authority(spec: ClusterSpec, secrets: ClusterSecrets): Authority | undefined;
  /** Says whether a node that is no server starts with the servers, because `bootstrap` has no other node to use. */
  startsEarly(cluster: Cluster, node: Member): boolean;
  /** Removes what the cluster has added to its host, once workloads have stopped. A failure stops the first delete only. */
  leave(session: Session): Promise<void>;
  /** Gives what a cluster under another stack needs to join this one. A guest has nothing to give. */
  secretsForGuests(
    spec: ClusterSpec,
    secrets: ClusterSecrets,
    authority: Authority,
    issued: IssuedSecrets,
  ): Credentials['files'];
  /** Tests whether the cluster's servers hold a token that administers this host, and so must follow its rotations. */
  holdsTokenOf(spec: ClusterSpec, host: string): boolean;
}
