import { digest } from '../digest.ts';

export type Arguments = Readonly<Record<string, unknown>>;

/** One resource, as Terraform's AWS provider knows it. */
export interface Imported {
  readonly type: string;
  /** What the user knows it by, such as a node's name. Its address in Terraform follows from that. */
  readonly label: string;
  /** What the provider's import takes. */
  readonly id: string;
  readonly arguments: Arguments;
  readonly blocks?: Readonly<Record<string, readonly Arguments[]>>;
  /** The arguments that Drover does not read, which Terraform would otherwise reset. */
  readonly ignored?: readonly string[];
}

/** All that a cluster has in the account, as one release has found it. */
export interface Listing {
  readonly operation: string;
  readonly resources: readonly Imported[];
  /** The ARNs of the instance profiles, policies and keys that those resources use. */
  readonly uses: readonly string[];
  /** The volumes that still have the tags of an earlier cluster of this name. */
  readonly adoptedVolumes: readonly string[];
}

/** What Drover remembers of a cluster that it has given up, so that it keeps away from it. */
export interface ReleasedCluster extends Pick<Listing, 'adoptedVolumes'> {
  readonly name: string;
  readonly id: string;
  readonly joins?: readonly string[];
  readonly releasedAt: string;
}

/** Only the answer that holds the files holds this, so nobody gives a cluster up without having had them. */
export const receiptFor = (listing: Listing): string => `${listing.operation}.${digest(listing).slice(0, 32)}`;
