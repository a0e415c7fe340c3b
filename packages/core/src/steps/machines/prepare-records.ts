import { findInstances, findVolumesById, isEnding } from '../../aws/machines.ts';
import { same } from '../../digest.ts';
import { whyOutdated } from '../../plan/outdated.ts';
import { isSameDisk, wantedNodes, wantedVolumes, type WantedNode } from '../../plan/wanted.ts';
import type { NodeRecord, VolumeRecord } from '../../state/records.ts';
import { ownerFilters } from '../../tags.ts';
import type { MachineContext } from './context.ts';
import { releaseVolumesOf } from './release-volumes.ts';
import { isRecent } from './settle-launch.ts';
import { retireInstances } from './terminate.ts';

/** Nodes whose instance is gone, cannot become ready, or is not what the file asks for. */
async function unfitNodes(context: MachineContext, wanted: ReadonlySet<string>): Promise<NodeRecord[]> {
  const { ec2, inventory, owner, spec, store } = context;
  const launched = inventory.nodes.filter(({ instanceId }) => instanceId);
  if (launched.length === 0) return [];
  const [instances, specs] = await Promise.all([
    findInstances(ec2, ownerFilters(owner)),
    store.specs(launched.map(({ launchedWith }) => launchedWith)),
  ]);
  const byId = new Map(instances.map((instance) => [instance.InstanceId, instance]));
  return launched.filter((node) => {
    const instance = byId.get(node.instanceId);
    const gone = instance ? isEnding(instance) : !isRecent(context, node.launchedAt ?? '');
    // A node that has been ready holds data on its root disk, and only a plan may give that up.
    return node.phase !== 'ready' && (gone || !wanted.has(node.name) || whyOutdated(node, spec, specs));
  });
}

async function withZones({ ec2 }: MachineContext, volumes: readonly VolumeRecord[]): Promise<VolumeRecord[]> {
  const unplaced = volumes.flatMap(({ volumeId, zone }) => (volumeId && !zone ? [volumeId] : []));
  const found = new Map((await findVolumesById(ec2, unplaced)).map((volume) => [volume.VolumeId, volume]));
  return volumes.map((volume) => {
    const brought = found.get(volume.volumeId);
    return brought ? { ...volume, zone: brought.AvailabilityZone, size: brought.Size } : volume;
  });
}

function changedVolumes({ spec, inventory }: MachineContext, node: WantedNode): VolumeRecord[] {
  const recorded = inventory.volumesOf(node.name);
  return wantedVolumes(spec, node).flatMap((wanted) => {
    const known = recorded.find((volume) => isSameDisk(volume, wanted));
    const next = known?.volumeId
      ? { ...known, retain: wanted.retain }
      : { ...wanted, generation: known?.generation ?? 0 };
    return same(next, known) ? [] : [next];
  });
}

/** Makes the records match the file, clearing away what an unfinished create left that no longer fits. */
export async function prepareRecords(context: MachineContext): Promise<void> {
  const { spec, inventory } = context;
  const nodes = wantedNodes(spec);
  const names = new Set(nodes.map(({ name }) => name));
  await retireInstances(context, await unfitNodes(context, names));

  const vacant = inventory.nodes.filter(({ instanceId }) => !instanceId);
  const unwanted = vacant.flatMap((node) => {
    const wanted = names.has(node.name) ? wantedVolumes(spec, node) : [];
    const fits = (volume: VolumeRecord): boolean =>
      wanted.some((w) => isSameDisk(w, volume) && (w.origin !== 'brought' || w.volumeId === volume.volumeId));
    return inventory.volumesOf(node.name).filter((volume) => !fits(volume));
  });
  await releaseVolumesOf(context, unwanted);
  await inventory.remove({ nodes: vacant.filter(({ name }) => !names.has(name)) });

  const volumes = await withZones(
    context,
    nodes.flatMap((node) => changedVolumes(context, node)),
  );
  const added = nodes.filter(({ name }) => !inventory.has(name));
  await inventory.save({ volumes, nodes: added.map((node) => ({ ...node, phase: 'planned', generation: 0 })) });
}
