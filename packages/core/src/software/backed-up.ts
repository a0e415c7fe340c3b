import type { ClusterSpec, GroupSpec } from '../model/spec.ts';
import type { PartSnapshots } from './kit/snapshots.ts';
import type { Software } from './kit/software.ts';
import { SOFTWARE, softwareIn } from './registry.ts';

export const holdsState = (group: GroupSpec, spec: ClusterSpec): boolean =>
  softwareIn(spec).some(({ snapshots }) => snapshots?.heldBy(group));

export const softwareWithState = (spec: ClusterSpec): Software[] =>
  softwareIn(spec).filter(({ snapshots }) =>
    Object.values(spec.groups).some((group) => group.count > 0 && snapshots?.heldBy(group)),
  );

/** Whether a snapshot with one of these names can be read only with the cluster's KMS key. */
export const needsClusterKey = (names: readonly string[]): boolean =>
  SOFTWARE.some(({ name, snapshots }) => snapshots?.needsClusterKey && names.includes(name));

export type PartWithState = PartSnapshots & { readonly software: Software };

export const partsWithState = (spec: ClusterSpec): PartWithState[] =>
  softwareIn(spec).flatMap((software) =>
    (software.snapshots?.parts?.(spec) ?? []).map((part) => ({ ...part, software })),
  );

export const hasThingsToBackUp = (spec: ClusterSpec): boolean =>
  softwareWithState(spec).length > 0 ||
  partsWithState(spec).length > 0 ||
  softwareIn(spec).some(({ workloads }) => workloads?.volumes?.declared(spec).some(({ backup }) => backup)) ||
  Object.values(spec.groups).some(({ count, volumes }) => count > 0 && Object.values(volumes).some((v) => v.backup));
