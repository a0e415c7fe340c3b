import type { ClusterSpec, GroupSpec, SoftwareName } from '../../model/spec.ts';
import type { OperatorAccess } from './access.ts';
import type { AwsNeeds } from './aws-needs.ts';
import type { LiveChanges } from './changes.ts';
import type { Joining } from './joining.ts';
import type { Metrics } from './metrics.ts';
import type { Monitoring } from './monitoring.ts';
import type { Dependents, NodeSetup } from './node-setup.ts';
import type { Release } from './release.ts';
import type { Rotation } from './rotation.ts';
import type { Rounds } from './rounds.ts';
import type { Scaling } from './scaling.ts';
import type { Session } from './session.ts';
import type { SoftwareSettings } from './settings.ts';
import type { Snapshots } from './snapshots.ts';
import type { Tls } from './tls.ts';
import type { Workloads } from './workloads.ts';

export interface Role {
  /** Servers hold a quorum: their number is odd, they are never spot, and they start before all other nodes. */
  readonly server: boolean;
  readonly defaultCount: number;
  readonly defaultInstanceType: string;
  /** The root disk of a new group in GiB, where a stock image's 8 would fill up. */
  readonly rootSize?: { readonly default: number; readonly least: number };
  /** For a role whose nodes are drained: names the pool of nodes among which a group's work can move. */
  poolOf?(group: GroupSpec): string;
  /** Names the quorum that a group belongs to, where a file can hold several quorums of this role. */
  quorumOf?(group: GroupSpec): string | undefined;
}

/**
 * All that steps know of Consul, Nomad or any other software. Each capability has an interface of its own, and software
 * leaves out those that it lacks. Unless a method says otherwise, it is called only if the software `runsOn` some group.
 */
export interface Software<Name extends SoftwareName = SoftwareName> {
  /** The name is also the key of its section in the cluster file. */
  readonly name: Name;
  readonly settings: SoftwareSettings<Name>;
  readonly roles: Readonly<Record<string, Role>>;
  runsOn(group: GroupSpec, spec: ClusterSpec): boolean;
  readonly aws: AwsNeeds;
  readonly node: NodeSetup;
  /** Makes the running servers ready for all members: ACLs, tokens, auth methods. It is safe to repeat from any point. */
  bootstrap(session: Session): Promise<void>;
  /** Returns once the software itself says that every member is healthy. It runs beside the other software's check. */
  awaitHealthy(session: Session): Promise<void>;
  readonly monitoring: Monitoring;
  readonly access: OperatorAccess;
  readonly changes: LiveChanges;

  readonly release?: Release;
  readonly tls?: Tls;
  readonly dependents?: Dependents;
  readonly rounds?: Rounds;
  readonly scaling?: Scaling;
  readonly workloads?: Workloads;
  readonly joining?: Joining;
  readonly metrics?: Metrics;
  readonly snapshots?: Snapshots;
  readonly rotation?: Rotation;
}
