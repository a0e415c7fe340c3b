import { same } from '../digest.ts';
import { InvalidSpecError, type Problem } from '../errors.ts';
import { SOFTWARE, softwareIn } from '../software/registry.ts';
import type { ClusterSpec } from '../spec/cluster.ts';
import type { Inventory } from '../state/inventory.ts';
import type { ClusterRecord } from '../state/records.ts';
import type { Change } from './change.ts';
import { whyOutdated } from './outdated.ts';
import { groupIn, isSameDisk, volumeLabel, wantedNodes, wantedVolumes, type WantedNode } from './wanted.ts';

export interface Recorded {
  readonly cluster: ClusterRecord;
  readonly inventory: Pick<Inventory, 'nodes' | 'has' | 'node' | 'volumesOf'>;
  /** By hash: every spec that the records refer to. */
  readonly specs: ReadonlyMap<string, ClusterSpec>;
}

type Path = readonly string[];

const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** The paths at which two specs differ. */
function differences(before: unknown, after: unknown, path: Path = []): Path[] {
  if (!isObject(before) || !isObject(after)) return same(before, after) ? [] : [path];
  const keys = new Set([...Object.keys(before), ...Object.keys(after)]);
  return [...keys].flatMap((key) => differences(before[key], after[key], [...path, key]));
}

function refuseLiveChanges(before: ClusterSpec, wanted: ClusterSpec): void {
  const changeable = SOFTWARE.flatMap((software) => software.workloadPaths ?? []);
  const problems = differences(before, wanted)
    .filter((path) => !changeable.some((prefix) => prefix.every((part, index) => path[index] === part)))
    .map((path): Problem => ({
      path,
      message: 'cannot be changed once the cluster has been ready',
      hint: 'Put the old value back, or create a cluster under another name.',
    }));
  if (problems.length > 0) throw new InvalidSpecError(problems);
}

function nodeChanges(wanted: ClusterSpec, node: WantedNode, recorded: Recorded | undefined): Change[] {
  const known = recorded?.inventory.volumesOf(node.name).filter(({ volumeId }) => volumeId) ?? [];
  const volumes = wantedVolumes(wanted, node)
    .filter((volume) => volume.origin !== 'brought' && !known.some((one) => isSameDisk(one, volume)))
    .map((volume): Change => {
      const reason = volume.origin === 'snapshot' ? 'from a snapshot' : `${volume.size} GiB, blank`;
      return { action: 'create', kind: 'volume', name: volumeLabel(volume), reason };
    });
  const record = recorded?.inventory.has(node.name) ? recorded.inventory.node(node.name) : undefined;
  const change = { kind: 'node', name: node.name };
  if (!recorded || !record?.instanceId) {
    const { instanceType, image, roles } = groupIn(wanted, node.group);
    return [{ ...change, action: 'create', reason: [instanceType[0], image, ...roles].join(', ') }, ...volumes];
  }
  const outdated = whyOutdated(record, wanted, recorded.specs);
  if (outdated) return [{ ...change, action: 'replace', reason: outdated }, ...volumes];
  return record.phase === 'ready' ? [] : [{ ...change, action: 'update', reason: 'it is not ready yet' }, ...volumes];
}

function removals(wanted: ClusterSpec, { inventory }: Recorded): Change[] {
  const nodes = new Map(wantedNodes(wanted).map((node) => [node.name, node]));
  const reason = 'the file no longer has it';
  return inventory.nodes.flatMap(({ name }): Change[] => {
    const node = nodes.get(name);
    const disks = node ? wantedVolumes(wanted, node) : [];
    const volumes = inventory
      .volumesOf(name)
      .filter((volume) => volume.volumeId && !disks.some((disk) => isSameDisk(disk, volume)))
      .map((volume): Change => {
        const fate = volume.retain ? { reason: `${reason}; it is kept` } : { reason, losesData: true };
        return { action: 'remove', kind: 'volume', name: volumeLabel(volume), ...fate };
      });
    return node ? volumes : [{ action: 'remove', kind: 'node', name, reason }, ...volumes];
  });
}

function clusterChanges(wanted: ClusterSpec, recorded: Recorded | undefined): Change[] {
  const { name } = wanted;
  if (recorded) {
    const reason = 'its last operation did not succeed';
    return recorded.cluster.state === 'ready' ? [] : [{ action: 'update', kind: 'cluster', name, reason }];
  }
  const cluster: Change = { action: 'create', kind: 'cluster', name, reason: 'there is none of this name' };
  const { create } = wanted.network;
  if (!create) return [cluster];
  return [
    cluster,
    { action: 'create', kind: 'network', name, reason: `${create.cidr} in ${create.zones} zones, with NAT` },
  ];
}

/** What `apply` would do. Throws InvalidSpecError for a change that it cannot make. */
export function planChanges(wanted: ClusterSpec, recorded: Recorded | undefined): Change[] {
  const latest = recorded?.specs.get(recorded.cluster.specHash);
  if (latest && recorded?.inventory.nodes.some(({ phase }) => phase === 'ready')) refuseLiveChanges(latest, wanted);
  const applied = recorded?.specs.get(recorded.cluster.appliedSpecHash ?? '');
  return [
    ...clusterChanges(wanted, recorded),
    ...wantedNodes(wanted).flatMap((node) => nodeChanges(wanted, node, recorded)),
    ...(recorded ? removals(wanted, recorded) : []),
    ...softwareIn(wanted).flatMap((software) => software.planWorkloads?.(applied, wanted) ?? []),
  ];
}
