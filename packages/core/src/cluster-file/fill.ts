import type * as z from 'zod';
import type { groupFields } from '../model/fields/group.ts';
import type { ClusterSpec, GroupSpec, VolumeSpec } from '../model/spec.ts';
import type { Role } from '../software/kit/software.ts';
import { roleNamed, SOFTWARE } from '../software/registry.ts';

type GivenGroup = z.output<z.ZodObject<typeof groupFields>>;

const LETTERS = [...'abcdefghijklmnopqrstuvwxyz'];

/** sdb to sde are left to instance store. */
export const DEVICES = [
  ...LETTERS.slice(5).map((letter) => `/dev/sd${letter}`),
  ...['b', 'c'].flatMap((first) => LETTERS.map((letter) => `/dev/xvd${first}${letter}`)),
];

/** /dev/sdf and /dev/xvdf are one slot. */
export const deviceSlot = (device: string): string => device.replace(/^\/dev\/(sd|xvd)/, '');

function filledVolumes(volumes: GivenGroup['volumes']): Record<string, VolumeSpec> {
  const taken = new Set(Object.values(volumes).flatMap((volume) => (volume.devices ?? []).map(deviceSlot)));
  const free = DEVICES.filter((device) => !taken.has(deviceSlot(device)));
  // By name, so that a tool that sorts the file's keys does not move a disk.
  const byName = Object.entries(volumes).sort(([a], [b]) => (a < b ? -1 : 1));
  return Object.fromEntries(
    byName.map(([name, { devices, filesystem, ...volume }]) => [
      name,
      {
        ...volume,
        devices: devices ?? free.splice(0, volume.count),
        filesystem: filesystem ?? (volume.mount === undefined ? 'none' : 'xfs'),
      },
    ]),
  );
}

/** The role whose defaults a group takes. */
export function leadingRole(names: readonly string[]): Role | undefined {
  const roles = names.flatMap((name) => roleNamed(name) ?? []);
  return roles.find((role) => role.server) ?? roles[0];
}

function filledGroup({ count, instanceType, ...group }: GivenGroup): GroupSpec {
  const leading = leadingRole(group.roles);
  return {
    count: group.autoscale?.min ?? count ?? leading?.defaultCount ?? 1,
    instanceType: instanceType ?? [leading?.defaultInstanceType ?? 't3.medium'],
    ...group,
    roles: [...new Set(group.roles)],
    volumes: filledVolumes(group.volumes),
  };
}

/** Fills in the defaults that depend on other fields. Takes what the file's schema has put out. */
export function filled(parsed: unknown): ClusterSpec {
  const spec = parsed as ClusterSpec;
  const groups = Object.entries(spec.groups).map(([name, group]) => [name, filledGroup(group)] as const);
  const whole: ClusterSpec = { ...spec, groups: Object.fromEntries(groups) };
  return SOFTWARE.reduce((sofar, software) => software.settings.complete?.(sofar) ?? sofar, whole);
}
