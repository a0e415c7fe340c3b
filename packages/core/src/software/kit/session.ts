import type * as z from 'zod';
import type { Action, ActionResult } from '../../model/actions.ts';
import type { Cluster, Member } from '../../model/cluster.ts';
import type { Progress } from '../../model/progress.ts';
import type { ClusterSecrets, IssuedSecrets } from './secrets.ts';

export interface Task {
  readonly node: Member;
  readonly actions: readonly Action[];
}

/** What a piece of software remembers between operations. */
export interface Records {
  /** Reads what `record` stored in an earlier operation: JSON of up to 300 KB, and never a secret. */
  recall<T>(key: string, schema: z.ZodType<T>): Promise<T | undefined>;
  record(key: string, value: unknown): Promise<void>;
}

/** A cluster during an operation: what a piece of software needs to act on its nodes. */
export interface Session extends Cluster, Progress, Records {
  readonly secrets: ClusterSecrets;
  /** This id differs between operations and stays the same within one. */
  readonly operationId: string;
  /** This is false in an apply that was not given `--delete-volumes`. */
  readonly mayLoseData?: boolean;
  /** Nodes that are down, and that this operation leaves alone. The health gate does not have them among its members. */
  readonly absent?: readonly Member[];
  /** This is true while a guest's servers may still hold Drover's token from before the latest rotation. */
  readonly awaitsGuests?: boolean;
  /** This is true in a diagnosis, which runs beside other operations and so must change nothing. */
  readonly readOnly?: boolean;
  /** The operation only adds and removes clients of a cluster that works, and jobs are waiting for them. */
  readonly onlyScales?: boolean;
  /**
   * Runs the tasks side by side in one SSM round trip, sealed both ways and of any size, and throws a DroverError if an
   * action fails. If the step is suspended meanwhile, the same label picks the same commands up again; after it has
   * returned, the same label runs the tasks anew. At most one task for each node.
   */
  run(label: string, tasks: readonly Task[]): Promise<ActionResult[][]>;
  /** Gives the certificate that a `seal` action encrypts to, and the function that decrypts its output. */
  sealing(): { readonly recipient: string; open(sealed: string): string };
  /** Keeps the nodes that have enrolled and are online in SSM. */
  reachable(nodes: readonly Member[]): Promise<Member[]>;
  /** Asks EC2 which member each attached EBS volume is on. The keys are the volumes' ids. */
  attachedVolumes(): Promise<Map<string, Member>>;
  /** Starts to detach a volume that a CSI plugin has attached, and never forces it. */
  detachVolume(volumeId: string, node: Member): Promise<void>;
  /** Deletes a volume that a CSI plugin has made for this cluster. Returns false while it is attached. */
  deleteVolume(volumeId: string): Promise<boolean>;
  /** Gives the records of other software in this cluster. */
  recordsOf(software: string): Records;
  /** Runs tasks on the nodes of a joined cluster. */
  within(cluster: string): Pick<Session, 'run' | 'reachable'>;
  issued(): Promise<IssuedSecrets>;
  /**
   * Adds to the issued secrets, which share one parameter of up to 8 KB. An undefined value removes one. `awaitHealthy`
   * must not call this.
   */
  keepIssued(secrets: IssuedSecrets): Promise<void>;
  /** Gives the time in milliseconds since the epoch. */
  now(): number;
}
