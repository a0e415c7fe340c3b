import type { ClusterSpec } from '../../model/spec.ts';
import type { ClusterSecrets } from './secrets.ts';
import type { Session } from './session.ts';

/** Keys that all nodes share. They are derived from `ClusterSecrets.rotation`, so a rotation changes them. */
export interface SharedKeys {
  /** Returns false if the keys belong to a joined cluster, which alone may rotate them. */
  areOwn(spec: ClusterSpec): boolean;
  /** Makes every node accept the next keys beside its own. */
  admit(session: Session, next: ClusterSecrets): Promise<void>;
  /** Makes every node use the session's keys, and drop all others. */
  settle(session: Session): Promise<void>;
}

/** Management tokens that the nodes' settings hold, or that must change before the rounds. */
export interface ManagementTokens {
  /** Makes the servers accept Drover's next token beside its present one. */
  admit(session: Session, next: ClusterSecrets): Promise<void>;
  /** Gives the operators a token of the session's generation, and revokes those of earlier ones. */
  settle(session: Session): Promise<void>;
}

/** How the software's secrets are replaced. */
export interface Rotation {
  /**
   * Replaces issued secrets that expire, or are older than `ClusterSecrets.generation`. It runs every 30 days and on
   * `drover rotate`. `bootstrap` must replace the latter too, since a restore brings them back.
   */
  renew?(session: Session): Promise<void>;
  /** Set it above every software's to have `renew` run at the next check of each cluster that an older Drover made. */
  readonly revision?: number;
  /** With this, `drover rotate` also restarts the nodes in turn, each with a new `Member.rotation` to derive tokens from. */
  readonly sharedKeys?: SharedKeys;
  readonly tokens?: ManagementTokens;
  /** Names the running members that rely on the cluster's CA, whoever manages them. */
  members?(session: Session): Promise<string[]>;
  /** Restarts what reads the CAs only as it starts. It runs once all nodes trust the next CA, and before that one signs. */
  trustChanged?(session: Session): Promise<void>;
  /** Says why the cluster's CA cannot be replaced without an outage, if it cannot. */
  pinsCa?(spec: ClusterSpec): string | undefined;
}
