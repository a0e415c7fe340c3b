import { findVolumes } from '../../aws/ec2-listings.ts';
import type { Ec2 } from '../../aws/ec2.ts';
import type { NodeRecord } from '../../model/records.ts';
import { keepsZones, type Fleet } from '../../plan/resizes.ts';
import { groupIn, isWanted } from '../../plan/wanted.ts';
import { softwareIn } from '../../software/registry.ts';
import { ownerFilters, type Owner } from '../../tags.ts';

/** Gives the test of whether nodes can go together, and leave each volume of the workloads a node in its zone. */
export async function volumeZoneGuard(
  ec2: Pick<Ec2, 'DescribeVolumes'>,
  owner: Owner,
  { spec, nodes }: Fleet,
): Promise<(leaving: readonly NodeRecord[]) => boolean> {
  const kinds = softwareIn(spec).flatMap(({ workloads }) => workloads?.volumes ?? []);
  const mounting = nodes.filter(
    (node) => isWanted(spec, node) && kinds.some((kind) => kind.isMountedOn(groupIn(spec, node.group), spec)),
  );
  const tagged = { Name: 'tag-key', Values: kinds.map(({ nameTag }) => nameTag) };
  const volumes = mounting.length > 0 ? await findVolumes(ec2, [...ownerFilters(owner), tagged]) : [];
  const zones = new Set(volumes.flatMap(({ AvailabilityZone }) => AvailabilityZone ?? []));
  return (leaving) => keepsZones(mounting, zones, leaving);
}
