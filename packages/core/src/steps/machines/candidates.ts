import { DroverError, required } from '../../errors.ts';
import { addressNumber, cidrRange } from '../../model/addresses.ts';
import type { SubnetPlacement } from '../../model/pins.ts';
import type { NodeRecord } from '../../model/records.ts';
import { groupIn } from '../../plan/wanted.ts';
import type { StepContext } from '../../workflow/worker.ts';

export interface Candidate {
  readonly subnet: SubnetPlacement;
  readonly instanceType: string;
}

const rotated = <T>(items: readonly T[], by: number): T[] => {
  const start = by % Math.max(items.length, 1);
  return [...items.slice(start), ...items.slice(0, start)];
};

function holds(subnet: SubnetPlacement, address: string): boolean {
  const { first, last } = cidrRange(subnet.cidr);
  return addressNumber(address) >= first && addressNumber(address) <= last;
}

/**
 * Where a node may be launched, best first. Nodes take the zones in turn. Every type is tried in a node's own zone
 * before another zone is, because the spread is what lets a cluster outlive a zone.
 */
export function candidatesFor(
  context: Pick<StepContext, 'spec' | 'pins' | 'inventory'>,
  node: NodeRecord,
  lostZones: readonly string[] = [],
): Candidate[] {
  const { spec, pins, inventory } = context;
  const { instanceTypes } = required(pins.placements[node.group], `the placement of ${node.group}`);
  const address = groupIn(spec, node.group).privateIps?.[node.index - 1];
  const boundTo = inventory.volumesOf(node.name).find((volume) => volume.zone)?.zone;
  // A node that is added for a job which is bound to a zone would be of no use in another.
  const onlyIn = boundTo ?? (node.tentative ? node.zone : undefined);
  const subnets = required(pins.networks[node.group], `the network of ${node.group}`).subnets.filter(
    (subnet) =>
      (address === undefined || holds(subnet, address)) &&
      (onlyIn === undefined || subnet.zone === onlyIn) &&
      instanceTypes.some((type) => type.zones.includes(subnet.zone)),
  );
  if (subnets.length === 0) {
    throw new DroverError({
      code: 'NO_SUBNET',
      node: node.name,
      message: `No subnet of group ${node.group} suits ${node.name}${boundTo ? `, whose volumes are in ${boundTo}` : ''}.`,
      hint: "Give the group a subnet in that zone, one that holds the node's address, or a type that the zone offers.",
    });
  }

  const all = [...new Set(subnets.map(({ zone }) => zone))].sort();
  const { zones = [], lost = [] } = Object.groupBy(all, (zone) => (lostZones.includes(zone) ? 'lost' : 'zones'));
  const first = node.zone && zones.includes(node.zone) ? zones.indexOf(node.zone) : node.index - 1;
  return [...rotated(zones, first), ...lost].flatMap((zone) => {
    const inZone = subnets.filter((subnet) => subnet.zone === zone);
    const inTurn = rotated(inZone, Math.floor((node.index - 1) / all.length));
    return instanceTypes
      .filter((type) => type.zones.includes(zone))
      .flatMap((type) => inTurn.map((subnet) => ({ subnet, instanceType: type.name })));
  });
}
