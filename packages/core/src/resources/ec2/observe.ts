import { findInstances, findInstancesById, findVolumes, findVolumesById } from '../../aws/ec2-listings.ts';
import type { Ec2 } from '../../aws/ec2.ts';
import type { Clock } from '../../clock.ts';
import type { VolumeRecord } from '../../model/records.ts';
import type { Observed } from '../../plan/drift.ts';
import { ownerFilters, type Owner } from '../../tags.ts';

/** How long EC2 may take to show what it has just made. */
const VISIBLE_WITHIN_MS = 300_000;

export const isRecent = (clock: Clock, at: string | undefined): boolean =>
  clock.now() - Date.parse(at ?? '') < VISIBLE_WITHIN_MS;

export type ObserveCalls = Pick<Ec2, 'DescribeInstances' | 'DescribeVolumes'>;

/** What has the cluster's tags, and what its records name but has lost them or never had them. */
export async function observe(
  { ec2, clock }: { ec2: ObserveCalls; clock: Clock },
  owner: Owner,
  recorded: { readonly nodes: readonly { instanceId?: string }[]; readonly volumes: readonly VolumeRecord[] },
): Promise<Observed> {
  const [instances, volumes] = await Promise.all([
    findInstances(ec2, ownerFilters(owner)),
    findVolumes(ec2, ownerFilters(owner)),
  ]);
  const seen = new Set([...instances.map(({ InstanceId }) => InstanceId), ...volumes.map(({ VolumeId }) => VolumeId)]);
  const unseen = (ids: (string | undefined)[]): string[] => ids.flatMap((id) => (id && !seen.has(id) ? [id] : []));
  instances.push(...(await findInstancesById(ec2, unseen(recorded.nodes.map(({ instanceId }) => instanceId)))));
  volumes.push(...(await findVolumesById(ec2, unseen(recorded.volumes.map(({ volumeId }) => volumeId)))));
  return {
    instances: new Map(instances.map((instance) => [instance.InstanceId, instance])),
    volumes: new Map(
      volumes.filter(({ State }) => !State?.startsWith('delet')).map((volume) => [volume.VolumeId, volume]),
    ),
    isRecent: (at) => isRecent(clock, at),
  };
}
