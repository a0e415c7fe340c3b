import type { Authority } from '../../crypto/authority.ts';
import type { SecretReference } from '../../model/fields/secret-reference.ts';

/** Derives secrets from a stored seed, so the same words always give the same value. */
export interface Derivation {
  /** Derives a key of 32 bytes, as base64. */
  key(...purpose: string[]): string;
  uuid(...purpose: string[]): string;
}

/** Its own `key` and `uuid` never change, so they suit ids. Whatever grants access goes through `at`. */
export interface ClusterSecrets extends Derivation {
  /** The CAs to trust, as PEM: two while `drover rotate --ca` replaces one by the other. */
  readonly caCertificate: string;
  /** The number of times that the agents' tokens and keys have been rotated. It is absent before the first. */
  readonly rotation?: number;
  /** This equals `rotation`, unless only release 0.1.0 has rotated the cluster, which left replication tokens alone. */
  readonly storedRotation?: number;
  /** The rotation of the management tokens. It is absent while the operators hold Drover's, as in release 0.1.0. */
  readonly generation?: number;
  /** State that was restored from a copy may still name the cluster by this id. */
  readonly formerId?: string;
  /** Derives the secrets of one rotation, from the seed of its time. */
  at(rotation: number | undefined): Derivation;
  /** Gives the value of one of `SoftwareSettings.references`. It works only during an operation. */
  referenced(reference: SecretReference): string;
  /** The secrets of the clusters that this one joins, by name. They are present only during an operation. */
  readonly joined?: Readonly<Record<string, ClusterSecrets & { readonly authority: Authority }>>;
}

/** Secrets that software has issued itself, and that therefore cannot be derived. Names start with the software's. */
export type IssuedSecrets = Readonly<Record<string, string | undefined>>;
