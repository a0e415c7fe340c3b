import type { Cluster } from '../../model/cluster.ts';
import type { GroupSpec } from '../../model/spec.ts';
import { balancersOf } from '../../plan/listeners.ts';
import { wantedIndexes } from '../../plan/wanted.ts';
import { natGatewaysOf } from '../cost/footprint.ts';
import type { Item } from './item.ts';

export function balancerItems({ spec }: Cluster): Item[] {
  const listening = balancersOf(spec).flatMap(({ part, scheme, listeners }) =>
    listeners.map(({ port, exposure }) => ({
      kind: 'load balancer',
      name: part,
      detail: `${scheme}, port ${port}${exposure?.certificate ? ' with TLS' : ''}`,
      widens: scheme === 'public',
    })),
  );
  // Whom a balancer of the user's admits is not known here.
  const registered = Object.entries(spec.groups).flatMap(([name, { targetGroups }]) =>
    targetGroups.map((detail) => ({ kind: 'target group', name, detail, widens: true })),
  );
  return [...listening, ...registered];
}

function addressOf({ elasticIp, publicIp }: GroupSpec, subnets: readonly boolean[]): string | undefined {
  if (elasticIp) return 'an Elastic IP';
  if (!(publicIp ?? subnets.includes(true))) return undefined;
  return publicIp || !subnets.includes(false) ? 'given at launch' : 'if its subnet gives one';
}

/** `giving` has the subnets that give an instance a public address unless it says otherwise. */
export function addressItems({ spec, pins }: Cluster, giving: ReadonlySet<unknown>): Item[] {
  const kind = 'public address';
  const ofNodes = Object.entries(spec.groups).flatMap(([name, group]) => {
    const subnets = (pins.placements[name]?.subnets ?? []).map(({ subnetId }) => giving.has(subnetId));
    const detail = addressOf(group, subnets);
    if (!detail) return [];
    return [...wantedIndexes(group)].map((index) => ({
      kind,
      name: `${spec.name}-${name}-${index}`,
      detail,
      widens: true,
    }));
  });
  const gateways = Array.from({ length: natGatewaysOf({ spec, placements: pins.placements }) }, (_, at) => at + 1);
  return [
    ...ofNodes,
    ...gateways.map((index) => ({ kind, name: `nat-${index}`, detail: 'for outbound traffic only' })),
  ];
}
