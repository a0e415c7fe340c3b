import type { ClusterSpec, GroupSpec, SoftwareGroupField } from '../model/spec.ts';
import { consulFor } from './consul/consul.ts';
import type { JoinedCluster } from './kit/joining.ts';
import type { Role, Software } from './kit/software.ts';
import { logs } from './logs/logs.ts';
import { nomadInConsul } from './nomad/consul-access.ts';
import { nomad } from './nomad/nomad.ts';
import { rancher } from './rancher/rancher.ts';
import { vault } from './vault/vault.ts';

export const consul = consulFor(nomadInConsul);

/** In the order in which they are configured and bootstrapped: each may rely on those before it. */
export const SOFTWARE: readonly Software[] = [consul, nomad, vault, rancher, logs];

/** The download sites that the stack's `mirrors` setting can replace. */
export const MIRROR_NAMES = SOFTWARE.flatMap(({ release }) => [
  ...(release?.mirrorNames ?? []),
  ...(release?.addons ?? []).map(({ name }) => name),
]);

export const softwareOn = (group: GroupSpec, spec: ClusterSpec): Software[] =>
  SOFTWARE.filter((software) => software.runsOn(group, spec));

export const softwareIn = (spec: ClusterSpec): Software[] =>
  SOFTWARE.filter((software) => Object.values(spec.groups).some((group) => software.runsOn(group, spec)));

/** The software that a group's own software is set up to use. */
export const softwareUsedBy = (group: GroupSpec, spec: ClusterSpec): Software[] =>
  softwareIn(spec).filter((software) => software.dependents?.includes(group, spec));

/** The other clusters of this stack whose secrets an apply of the file would use. */
export const clustersJoinedBy = (spec: ClusterSpec): JoinedCluster[] =>
  SOFTWARE.flatMap((software) => software.joining?.clusters(spec) ?? []);

export const roleNamed = (name: string): Role | undefined =>
  SOFTWARE.find((software) => Object.hasOwn(software.roles, name))?.roles[name];

/** The quorums that a group's nodes are members of, each as a key that no other quorum of the file has. */
export const quorumsOf = (group: GroupSpec | undefined): { role: string; key: string }[] =>
  (group?.roles ?? []).flatMap((role) => {
    const known = roleNamed(role);
    return group && known?.server ? [{ role, key: `${role}/${known.quorumOf?.(group) ?? ''}` }] : [];
  });

export const isInQuorum = (group: GroupSpec | undefined, key: string): boolean =>
  quorumsOf(group).some((quorum) => quorum.key === key);

/** Each quorum's role, by its key. */
export const quorumsIn = (spec: ClusterSpec): Map<string, string> =>
  new Map(Object.values(spec.groups).flatMap((group) => quorumsOf(group).map(({ key, role }) => [key, role])));

export const partOf = (group: GroupSpec | undefined): string | undefined =>
  group && SOFTWARE.map((software) => software.rounds?.partOf?.(group)).find(Boolean);

/** Undefined for a group whose nodes are not drained. */
export const poolOf = (group: GroupSpec): string | undefined =>
  group.roles.map((name) => roleNamed(name)?.poolOf?.(group)).find(Boolean);

/** The software whose jobs decide the size of the file's autoscaled groups, if any does. */
export const scalerOf = (spec: ClusterSpec): Software | undefined =>
  SOFTWARE.find(({ scaling }) => Object.values(spec.groups).some((group) => group.autoscale && scaling?.scales(group)));

export const isServer = (group: GroupSpec): boolean => group.roles.some((name) => roleNamed(name)?.server);

export const groupFieldsOf = (software: Software): SoftwareGroupField[] =>
  Object.keys(software.settings.groupFields) as SoftwareGroupField[];
