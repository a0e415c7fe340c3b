import { timestamp } from '../../clock.ts';
import { digest } from '../../digest.ts';
import { required } from '../../errors.ts';
import type { Action, Disk } from '../../model/actions.ts';
import type { Cluster, Member } from '../../model/cluster.ts';
import type { NodeRecord, VolumeRecord } from '../../model/records.ts';
import { mountPath } from '../../model/spec.ts';
import { softwareOn } from '../../software/registry.ts';
import { asUuid } from '../../state/secrets/derive.ts';
import type { Link } from './context.ts';
import type { Answer } from './round-trip.ts';

function diskAction(node: Member, volume: VolumeRecord, bus: Disk['bus']): Action[] {
  const spec = node.spec.volumes[volume.name];
  if (!spec?.attach) return [];
  const disk: Disk = { volumeId: required(volume.volumeId, `the id of ${volume.name}`), device: volume.device, bus };
  const path = mountPath(spec, volume.ordinal);
  if (path === undefined || spec.filesystem === 'none') return [{ do: 'find-disk', ...disk }];
  // The UUID follows from the id, so a second try recognises the file system that a first one made.
  const isNew = volume.origin === 'blank' && !volume.formatted;
  const formatAs = isNew ? asUuid(Buffer.from(digest('filesystem', disk.volumeId), 'hex')) : undefined;
  const { filesystem, mountOptions: options, owner, permissions, requiredBy } = spec;
  return [
    { do: 'mount', ...disk, path, filesystem, formatAs, size: volume.size, options, owner, permissions, requiredBy },
  ];
}

const depth = (action: Action): number => (action.do === 'mount' ? action.path.split('/').length : 0);

/** Finds or mounts each of these volumes, outer mounts first. */
export function mountActions(
  cluster: Cluster,
  node: Member,
  record: NodeRecord,
  volumes: readonly VolumeRecord[],
): Action[] {
  const { instanceTypes = [], formerTypes = [] } = cluster.pins.placements[node.group] ?? {};
  const { bus } = required(
    [...instanceTypes, ...formerTypes].find(({ name }) => name === record.instanceType),
    `the type of ${node.name}`,
  );
  return volumes.flatMap((volume) => diskAction(node, volume, bus)).sort((a, b) => depth(a) - depth(b));
}

export const unmountActions = (cluster: Cluster, node: Member, path: string): Action[] => [
  { do: 'unmount', path },
  ...softwareOn(node.spec, cluster.spec).flatMap((software) => software.node.releaseMount?.(node, path) ?? []),
];

/** The records of the volumes that a reply shows to be in place. */
export function volumesAfter({ inventory, clock }: Link, { task, reply }: Answer): VolumeRecord[] {
  const volumes = new Map(inventory.volumesOf(task.node.name).map((volume) => [volume.volumeId, volume]));
  return reply.results.flatMap(({ output }, index) => {
    const action = task.actions[index];
    if (action?.do !== 'mount' && action?.do !== 'find-disk') return [];
    const volume = volumes.get(action.volumeId);
    if (!volume) return [];
    const inUseSince = volume.formatted ? volume.inUseSince : timestamp(clock);
    const mount = action.do === 'mount' ? action.path : undefined;
    // A disk that was handed over blank may hold the user's own data from now on.
    return [{ ...volume, path: output.trim(), formatted: true, mount, inUseSince }];
  });
}
