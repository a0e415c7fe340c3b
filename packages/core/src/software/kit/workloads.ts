import type { Problem } from '../../errors.ts';
import type { Change } from '../../model/change.ts';
import type { Cluster } from '../../model/cluster.ts';
import type { ClusterSpec, GroupSpec } from '../../model/spec.ts';
import type { Owner } from '../../tags.ts';
import type { Records, Session } from './session.ts';

export interface DeclaredVolume extends Pick<GroupSpec['rootVolume'], 'type' | 'iops' | 'throughput' | 'kmsKeyId'> {
  readonly name: string;
  readonly backup: boolean;
  readonly size: number;
  readonly path: Problem['path'];
}

/** EBS volumes that workloads make carry the cluster's owner tags. Status lists them, and delete keeps or removes them. */
export interface WorkloadVolumes {
  /** This tag holds a volume's name. */
  readonly nameTag: string;
  /** Whether the group's nodes can mount such volumes. */
  isMountedOn(group: GroupSpec, spec: ClusterSpec): boolean;
  /** Lists the volumes that the file declares, for backups and for the plan's cost and quotas. */
  declared(spec: ClusterSpec): DeclaredVolume[];
  /** Returns, by name, the EBS volumes that the software has made for them. */
  idsOf(records: Records): Promise<Record<string, string | undefined>>;
  describe(spec: ClusterSpec, tagValue: string): { readonly name: string; readonly retain: boolean };
  /** Returns the value of `nameTag` on the EBS volume that is in use under this name. */
  tagFor(owner: Owner, spec: ClusterSpec, name: string): string;
  /** Says where a restore must make the volume, and which further tags its driver needs. */
  placeFor(
    cluster: Cluster,
    name: string,
    records: Records,
  ): Promise<{ zone: string; tags: Readonly<Record<string, string>> }>;
  /** Records that this EBS volume is to have the name. `swap`, or the next `run`, brings that about. */
  assign(
    cluster: Cluster,
    name: string,
    records: Records,
    next: { volumeId: string; zone: string; size: number },
  ): Promise<void>;
  /** Stops the workloads that use the volume, and starts them again on the one that was assigned. */
  swap(session: Session, name: string): Promise<void>;
}

/** What the file asks the running software to hold, such as jobs. These are set through its API and restart no node. */
export interface Workloads {
  plan(applied: ClusterSpec | undefined, wanted: ClusterSpec): Change[];
  run(session: Session): Promise<void>;
  /** Runs before a delete, which goes on if this fails. */
  stop(session: Session): Promise<void>;
  /** Returns true if workloads leave traces outside the cluster, so that `stop` must run even if no node was ever ready. */
  reachesOutside?(spec: ClusterSpec): boolean;
  readonly volumes?: WorkloadVolumes;
}
