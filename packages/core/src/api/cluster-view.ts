import type { Volume } from '../aws/ec2.ts';
import type { Cluster } from '../model/cluster.ts';
import { byName } from '../model/health.ts';
import type { ClusterRecord, NodeRecord } from '../model/records.ts';
import { mountPath } from '../model/spec.ts';
import { exposedEndpoints } from '../plan/exposed-endpoints.ts';
import { wasChecked } from '../plan/health.ts';
import { softwareVolume } from '../plan/software-volumes.ts';
import { installedVersion } from '../plan/versions.ts';
import { softwareIn } from '../software/registry.ts';
import type { Inventory } from '../state/inventory.ts';
import type { ClusterSummary, ClusterView, NodeHealthView, NodeView, VolumeView } from './contract.ts';
import { scalingView } from './scaling-view.ts';

export const summaryOf = ({ name, state, createdAt, lastOperation, paused }: ClusterRecord): ClusterSummary => ({
  name,
  state,
  createdAt,
  lastOperation,
  paused,
});

function healthViews({ health }: Inventory): (node: NodeRecord) => NodeHealthView {
  const problems = byName(health?.data.problems);
  return (node) => {
    if (!health || !wasChecked(health.data, node)) return { state: 'unknown' };
    const { reason, seenAt } = problems.get(node.name) ?? { seenAt: health.data.checkedAt, reason: undefined };
    return { state: reason ? 'unhealthy' : 'healthy', reason, seenAt };
  };
}

function nodeView(cluster: Cluster, inventory: Inventory, node: NodeRecord, health: NodeHealthView): NodeView {
  const { name, group, phase, instanceId, instanceType, zone, privateIp, publicIp } = node;
  const spec = cluster.spec.groups[group];
  const volumes = inventory.volumesOf(name).map((volume): VolumeView => {
    const wanted = spec?.volumes[volume.name];
    const { volumeId, size, device, path, retain } = volume;
    const mount = volume.mount ?? (wanted && mountPath(wanted, volume.ordinal));
    return { name: volume.name, volumeId, size, zone: volume.zone, device: device || undefined, path, mount, retain };
  });
  return {
    name,
    group,
    state: phase,
    health,
    needsReboot: (health.state !== 'unknown' && inventory.health?.data.rebootsDue?.includes(name)) || undefined,
    roles: spec?.roles ?? [],
    instanceId,
    instanceType,
    zone,
    privateIp,
    publicIp,
    volumes,
  };
}

export function clusterView(
  record: ClusterRecord,
  cluster: Cluster,
  inventory: Inventory,
  tagged: readonly Volume[],
): ClusterView {
  const healthOf = healthViews(inventory);
  return {
    ...summaryOf(record),
    health: record.health,
    scaling: scalingView(record, cluster.spec, inventory.demand?.data),
    versions: Object.fromEntries(
      Object.entries(cluster.pins.releases).map(([name, { version }]) => [
        name,
        installedVersion(inventory.nodes, name) ?? version,
      ]),
    ),
    nodes: inventory.nodes.map((node) => nodeView(cluster, inventory, node, healthOf(node))),
    volumes: tagged.flatMap((volume) => {
      const rule = softwareVolume(cluster.spec, volume);
      return rule ? [{ ...rule, volumeId: volume.VolumeId, size: volume.Size, zone: volume.AvailabilityZone }] : [];
    }),
    endpoints: [
      ...(cluster.members.length > 0 ? softwareIn(cluster.spec).flatMap((one) => one.access.endpoints(cluster)) : []),
      ...exposedEndpoints(cluster),
    ],
  };
}
