import type { PrivateZone } from '../hosts/hosts.ts';
import { addressesOf } from '../hosts/names.ts';
import type { LoadBalancer } from './ec2/model.ts';
import { absolute, valuesOf, type RecordSet, type Zone } from './hosted-zones.ts';

interface Named {
  readonly zones: ReadonlyMap<string, Zone>;
  readonly loadBalancers: ReadonlyMap<string, LoadBalancer>;
}

/** Each balancer's own name is as a zone of its own. An alias or a CNAME resolves only if it leads to one of those. */
function resolved(zones: readonly Zone[], balancers: readonly LoadBalancer[]): PrivateZone[] {
  const own = new Map(balancers.map(({ dnsName, privateIp }) => [absolute(dnsName), [privateIp]]));
  const entryOf = (set: RecordSet): [string, string[]][] => {
    const alias = set.Type === 'CNAME' ? valuesOf(set)[0] : set.AliasTarget?.DNSName;
    if (set.Type !== 'A' && set.Type !== 'CNAME') return [];
    return [[set.Name, alias ? (own.get(absolute(alias)) ?? []) : valuesOf(set)]];
  };
  return [
    ...zones.map(({ name, records }) => ({ name, addresses: Object.fromEntries(records.flatMap(entryOf)) })),
    ...[...own].map(([name, addresses]) => ({ name, addresses: { [name]: addresses } })),
  ];
}

/** What the resolver of a VPC knows: its private zones, which outrank the public ones, and its load balancers. */
export function zonesSeenFrom({ zones, loadBalancers }: Named, vpcId: string): PrivateZone[] {
  const all = [...zones.values()];
  return resolved(
    [...all.filter(({ vpcIds }) => vpcIds.includes(vpcId)), ...all.filter(({ vpcIds }) => vpcIds.length === 0)],
    [...loadBalancers.values()].filter((balancer) => balancer.vpcId === vpcId),
  );
}

export const balancerNamed = (named: Named, host: string): LoadBalancer | undefined =>
  [...named.loadBalancers.values()].find(({ vpcId, privateIp }) =>
    addressesOf(zonesSeenFrom(named, vpcId), host)?.includes(privateIp),
  );
