import { same } from '../../digest.ts';
import { cidrRange } from '../../model/addresses.ts';
import type { Cluster } from '../../model/cluster.ts';
import { wantedSecurityGroups, type Rule } from '../vpc/rules.ts';
import type { Item } from './item.ts';

function contains(wider: string, cidr: string): boolean {
  const [outer, inner] = [cidrRange(wider), cidrRange(cidr)];
  return outer.first <= inner.first && outer.last >= inner.last;
}

/** Whether the wider rule already lets in all that the other does. */
function covers(wider: Rule, rule: Rule): boolean {
  const [from, also] = [wider.source, rule.source];
  return (
    wider.protocol === rule.protocol &&
    wider.ports.from <= rule.ports.from &&
    wider.ports.to >= rule.ports.to &&
    ('cidr' in from && 'cidr' in also ? contains(from.cidr, also.cidr) : same(from, also))
  );
}

function detailOf({ protocol, ports: { from, to }, source }: Rule): string {
  const who = 'cidr' in source ? source.cidr : source.part.replace(/^software\/.*/, "the cluster's agents");
  return `${protocol} ${from === to ? from : `${from}-${to}`} from ${who}`;
}

const groupsOf = (cluster: Cluster) => wantedSecurityGroups(cluster, cluster.pins.networks);

/** The inbound rules, and the security groups of the user's own. */
export function ruleItems(cluster: Cluster, other: Cluster | undefined): Item[] {
  const others = new Map(other ? groupsOf(other).map(({ part, rules }) => [part, rules]) : []);
  const rules = groupsOf(cluster).flatMap(({ part, rules }) =>
    rules.map((rule): Item => {
      // What is new within the cluster must be wired to the rest of it.
      const isWiring = 'part' in rule.source && !(others.has(part) && others.has(rule.source.part));
      const widens = !isWiring && !others.get(part)?.some((wider) => covers(wider, rule));
      return { kind: 'security group rule', name: part, detail: detailOf(rule), widens };
    }),
  );
  const brought = Object.keys(cluster.spec.groups).flatMap((group) =>
    (cluster.pins.placements[group]?.securityGroupIds ?? []).map((id): Item => ({
      kind: 'security group',
      name: `groups/${group}`,
      detail: `${id}, whose rules are not Drover's`,
      widens: true,
    })),
  );
  return [...rules, ...brought];
}
