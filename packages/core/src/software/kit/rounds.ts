import type { Member } from '../../model/cluster.ts';
import type { GroupSpec } from '../../model/spec.ts';
import type { Session } from './session.ts';

/** A node that is about to be disturbed, or has just been. */
export interface Departure {
  readonly node: Member;
  /** After `restart` the same instance goes on. After `replace` another takes its name, ids and volumes. */
  readonly reason: 'restart' | 'replace' | 'remove';
  /** Its instance is gone or never became ready, so nothing can be asked of it. */
  readonly dead: boolean;
  /** Beside `restart`: the whole machine may go down, and all that runs on it. */
  readonly mayReboot?: boolean;
}

/** What the nodes of a role with `poolOf` run now. Nodes are given by name. */
export interface Load {
  /** For each job, the nodes that run its copies. */
  readonly copies: readonly ReadonlySet<string>[];
  /** Lists the nodes on which a job with a fixed number of copies has this port. */
  holdersOf(port: number | undefined): string[];
  /** Gives those of these nodes whose jobs would not fit elsewhere, if all of them left at once. */
  crowded(leaving: readonly string[]): Promise<string[]>;
}

/**
 * How the software takes part in a rolling change. Changes go in rounds: live servers one at a time, dead nodes all at
 * once. A round calls `guard`, then `leave`, ends the instances, calls `forget`, and then takes the new or restarted
 * nodes through `install`, `configure`, `bootstrap` and `awaitHealthy`. Each method gets the departures of all groups.
 */
export interface Rounds {
  /**
   * Names, by its path in the file, the part that a group belongs to, if nothing outside that part depends on it.
   * A part that has lost a quorum is left alone, and the rest of the file is still applied and repaired.
   */
  partOf?(group: GroupSpec): string | undefined;
  /** Lists the servers that lead, and so go last. */
  leaders(session: Session): Promise<Member[]>;
  load?(session: Session): Promise<Load>;
  /** Throws unless the cluster has its quorum and would keep it without these nodes. It changes nothing. */
  guard(session: Session, departures: readonly Departure[]): Promise<void>;
  /** Beside surge nodes, this starts elsewhere what these nodes run, before they lose any traffic. Tells if it did. */
  cover?(session: Session, departures: readonly Departure[]): Promise<boolean>;
  /** Drains the live nodes and takes them out of the cluster. It is safe to repeat. */
  leave(session: Session, departures: readonly Departure[]): Promise<void>;
  /** Clears what the cluster still holds for nodes whose instances have ended. They are no longer members. */
  forget(session: Session, departures: readonly Departure[]): Promise<void>;
}
