import type { ClusterSpec, GroupSpec } from '../spec/cluster.ts';
import { consul } from './consul/consul.ts';
import { nomad } from './nomad/nomad.ts';
import type { Role, Software } from './software.ts';

/** In the order in which they are configured and bootstrapped: each may rely on those before it. */
export const SOFTWARE: readonly Software[] = [consul, nomad];

export const softwareOn = (group: GroupSpec, spec: ClusterSpec): Software[] =>
  SOFTWARE.filter((software) => software.runsOn(group, spec));

export const softwareIn = (spec: ClusterSpec): Software[] =>
  SOFTWARE.filter((software) => Object.values(spec.groups).some((group) => software.runsOn(group, spec)));

export const roleNamed = (name: string): Role | undefined =>
  SOFTWARE.find((software) => Object.hasOwn(software.roles, name))?.roles[name];

export const isServer = (group: GroupSpec): boolean => group.roles.some((name) => roleNamed(name)?.server);
