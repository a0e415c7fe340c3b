import type { GroupPlacement, SubnetPlacement } from '../../model/pins.ts';
import { BALANCER_PART, balancersOf, subnetsOf, type WantedBalancer } from '../../plan/listeners.ts';
import { listed, type GroupLookup, type Lookup } from './lookup.ts';

interface GroupSite {
  readonly vpcId: string;
  /** The group's own. */
  readonly subnets: readonly SubnetPlacement[];
  /** The VPC's subnets, in order of preference. */
  readonly candidates: readonly { readonly placed: SubnetPlacement; readonly isPublic: boolean }[];
}

/** A network load balancer sends traffic only to the zones in which it has a subnet. */
function chooseSubnets(lookup: GroupLookup, site: GroupSite, balancer: WantedBalancer): SubnetPlacement[] {
  const before = subnetsOf(lookup.previous[lookup.name], balancer)?.map(({ subnetId }) => subnetId) ?? [];
  const suitable = site.candidates.flatMap(({ placed, isPublic }) =>
    isPublic || balancer.scheme !== 'public' ? placed : [],
  );
  const ranked = [...suitable.filter(({ subnetId }) => before.includes(subnetId)), ...suitable];
  const own = balancer.listeners.find(({ exposure }) => exposure?.group === lookup.name)?.exposure;
  return [...new Set(site.subnets.map(({ zone }) => zone))].flatMap(
    (zone) =>
      ranked.find((subnet) => subnet.zone === zone) ??
      lookup.refuse(
        own ? [...own.path, 'scheme'] : balancer.path,
        `${site.vpcId} has no public subnet in ${zone}, where the group ${lookup.name} runs`,
        `Add one, keep the group out of that zone, or use \`${own ? 'scheme' : 'loadBalancer'}: internal\`.`,
      ) ??
      [],
  );
}

/** What the balancers before a group need of an existing network. */
export function balancerPlacement(
  lookup: GroupLookup,
  site: GroupSite,
): Pick<GroupPlacement, 'balancerSubnets' | 'exposedSubnets'> {
  const balancers = balancersOf(lookup.spec).filter(({ groups }) => groups.includes(lookup.name));
  const ofSoftware = balancers.find(({ part }) => part === BALANCER_PART);
  const exposed = balancers.filter((one) => one !== ofSoftware);
  return {
    ...(ofSoftware && { balancerSubnets: chooseSubnets(lookup, site, ofSoftware) }),
    ...(exposed.length > 0 && {
      exposedSubnets: Object.fromEntries(exposed.map((one) => [one.scheme, chooseSubnets(lookup, site, one)])),
    }),
  };
}

export function checkBalancers(lookup: Lookup, placements: Record<string, GroupPlacement | undefined>): void {
  for (const balancer of balancersOf(lookup.spec)) {
    const groups = balancer.groups.filter((name) => placements[name]);
    if (new Set(groups.map((name) => placements[name]?.vpcId)).size <= 1) continue;
    const message = `the groups behind it (${listed(groups)}) are in different VPCs`;
    lookup.refuse(balancer.path, message, 'Put them in one VPC, or do without the load balancer.');
  }
}
