import { overlap } from '../../model/addresses.ts';
import { softwareOn } from '../../software/registry.ts';
import type { Site } from './existing-network.ts';
import type { GroupLookup } from './lookup.ts';

export async function blocksOf({ account }: GroupLookup, { placement: { created, vpcId } }: Site): Promise<string[]> {
  if (created) return [created.cidr];
  const vpc = (await account.vpcs()).find(({ VpcId }) => VpcId === vpcId);
  const further = (vpc?.CidrBlockAssociationSet ?? []).filter((one) => one.CidrBlockState?.State === 'associated');
  return [vpc, ...further].flatMap((one) => one?.CidrBlock ?? []);
}

/** Refuses a VPC that the software would hide from its own nodes. Blocks that are in use already cannot change, and pass. */
export async function checkInnerBlocks(lookup: GroupLookup, site: Site): Promise<void> {
  const { spec, group, previous } = lookup;
  const innerOf = (one: typeof group) => softwareOn(one, spec).flatMap(({ aws }) => aws.innerBlocks?.(spec, one) ?? []);
  const inUse = Object.entries(spec.groups).flatMap(([name, one]) => (previous[name] ? innerOf(one) : []));
  for (const { cidr, use, hint } of innerOf(group).filter((block) => !inUse.some(({ use }) => use === block.use))) {
    const hidden = (await blocksOf(lookup, site)).find((block) => overlap(block, cidr));
    if (hidden) lookup.refuse(lookup.at(), `is in a VPC whose block ${hidden} overlaps ${use}, ${cidr}`, hint);
  }
}
