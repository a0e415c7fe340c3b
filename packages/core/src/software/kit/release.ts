import type { Action } from '../../model/actions.ts';
import type { Refused } from '../../model/change-rules.ts';
import type { Cluster } from '../../model/cluster.ts';
import type { Architecture } from '../../model/pins.ts';
import type { ClusterSpec, GroupSpec } from '../../model/spec.ts';

/** A file, with its SHA-256 or with the URL of an unsigned list that has it. */
export type Download = { readonly url: string } & ({ readonly sha256: string } | { readonly checksums: string });

/** Downloads that are not signed archives on the release mirror. */
export interface ReleaseSite {
  locate(version: string, architecture: Architecture, mirrors: Cluster['mirrors']): Download;
}

/** A further download, which Drover pins in `Pins.addons`. The stack's `mirrors` can replace its site, by its name. */
export interface Addon extends ReleaseSite {
  readonly name: string;
  readonly version: string;
  isUsedOn(group: GroupSpec, cluster: Pick<Cluster, 'spec' | 'pins'>): boolean;
}

/** A Debian and an RPM package, each beside a detached signature whose name ends in `.sig`. */
export interface SignedPackages {
  /** The fingerprint of the makers' key. */
  readonly fingerprint: string;
  locate(
    version: string,
    architecture: Architecture,
    stack: Pick<Cluster, 'mirrors'> & { readonly region: string },
  ): { readonly deb: string; readonly rpm: string; readonly key: string };
}

/** How far the makers let one upgrade go. A series is a version without its patch, such as 1.10. */
export interface UpgradePath {
  readonly seriesAtOnce: number;
  /** The last minor version of each major version that has ended. */
  readonly lastMinors: Readonly<Record<number, number>>;
  /** The series that no upgrade may skip, each with the version to go to. */
  readonly stops?: Readonly<Record<string, string>>;
  /** By series: the patch that an upgrade between series must at least start from, and at least go to. */
  readonly latestPatches?: Readonly<Record<string, string>>;
}

/** The release that Drover verifies, pins under the software's name, and upgrades. */
export interface Release {
  /** This version applies if neither the file nor the stack's settings name one. */
  readonly defaultVersion: string;
  /** Gives the version that the file names, if any. */
  requested(spec: ClusterSpec): string | undefined;
  /** Returns true if the file uses a server that runs elsewhere, so that there is no release to pin. */
  isExternal?(spec: ClusterSpec): boolean;
  /** Returns true if the group's nodes do not run the release, so that neither upgrades nor the load balancer concern them. */
  excludes?(group: GroupSpec): boolean;
  /** Without this, an upgrade may go to any later version. */
  readonly upgradePath?: UpgradePath;
  /** Says why this version would not do what the file asks. A cluster that already has the defect is let through. */
  defect?(version: string, spec: ClusterSpec): Refused;
  readonly site?: ReleaseSite;
  readonly packages?: SignedPackages;
  /** Undoes `node.install` on a node that has the release, once the file no longer runs it there. */
  uninstall?(): Action[];
  readonly addons?: readonly Addon[];
  /** The stack's `mirrors` setting can replace the download sites with these names. */
  readonly mirrorNames?: readonly string[];
}
