import type * as z from 'zod';
import type { clusterFields } from './fields/cluster.ts';
import type { groupFields } from './fields/group.ts';
import type { volume } from './fields/volume.ts';

type Filled<T, Keys extends keyof T> = Omit<T, Keys> & { [Key in Keys]-?: Exclude<T[Key], undefined> };

export type VolumeSpec = Filled<z.output<typeof volume>, 'devices' | 'filesystem'>;

/*
 * Each piece of software adds its section and its group fields to the next two interfaces from its own settings.ts, with
 * `declare module`. The model thus keeps no list of software, and a misspelt field still does not compile.
 */
/* eslint-disable @typescript-eslint/no-empty-object-type */
export interface SoftwareSections {}
export interface SoftwareGroupFields {}
/* eslint-enable @typescript-eslint/no-empty-object-type */

export type SoftwareName = keyof SoftwareSections;
export type SoftwareGroupField = keyof SoftwareGroupFields;

/** The fields of a software's section when it is in use. */
export type SectionOf<Name extends SoftwareName> = Exclude<SoftwareSections[Name], false | undefined>;

/** The fields of a group that belong to no software. */
export type BaseGroupSpec = Filled<
  Omit<z.output<z.ZodObject<typeof groupFields>>, 'volumes'>,
  'count' | 'instanceType'
> & {
  volumes: Record<string, VolumeSpec>;
};

/** A group with `defaults` merged in. */
export type GroupSpec = BaseGroupSpec &
  SoftwareGroupFields & {
    /** The numbers of an autoscaled group's nodes, which may have gaps. Only `sized` sets them, and no file has them. */
    indexes?: readonly number[];
  };

/** The fields of a cluster that belong to no software. */
export type BaseClusterSpec = z.output<z.ZodObject<typeof clusterFields>> & { groups: Record<string, GroupSpec> };

/** A valid cluster file with all defaults filled in. The parser accepts it again, unchanged. */
export type ClusterSpec = BaseClusterSpec & SoftwareSections;

export const autoscales = (spec: ClusterSpec): boolean => Object.values(spec.groups).some((group) => group.autoscale);

/** The spec with each autoscaled group at one of its bounds. */
export function atBound(spec: ClusterSpec, bound: 'min' | 'max'): ClusterSpec {
  if (!autoscales(spec)) return spec;
  const groups = Object.entries(spec.groups).map(
    ([name, group]) =>
      [name, { ...group, count: group.autoscale?.[bound] ?? group.count, indexes: undefined }] as const,
  );
  return { ...spec, groups: Object.fromEntries(groups) };
}

export const nodeName = (cluster: string, group: string, index: number): string => `${cluster}-${group}-${index}`;

/** Where one of a volume's `count` disks is mounted. Ordinals start at 1. */
export function mountPath(volume: Pick<VolumeSpec, 'mount' | 'count'>, ordinal: number): string | undefined {
  if (volume.mount === undefined) return undefined;
  return volume.count > 1 ? `${volume.mount}/${ordinal}` : volume.mount;
}

/** Where all of a volume's disks are mounted. A detached volume is mounted nowhere. */
export const mountPaths = (volume: Pick<VolumeSpec, 'mount' | 'count' | 'attach'>): string[] =>
  Array.from({ length: volume.attach ? volume.count : 0 }).flatMap((_, index) => mountPath(volume, index + 1) ?? []);
