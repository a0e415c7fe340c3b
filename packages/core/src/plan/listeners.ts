import { exposuresOf, type Exposure } from '../model/exposures.ts';
import type { Path } from '../model/paths.ts';
import type { GroupPlacement, LoadBalancerRecord, Pins, Scheme, SubnetPlacement } from '../model/pins.ts';
import type { ClusterSpec } from '../model/spec.ts';
import type { Listener } from '../software/kit/aws-needs.ts';
import { softwareIn } from '../software/registry.ts';

/** The balancer before the roles' APIs. Exposed ports have their own, so that they never change who reaches those. */
export const BALANCER_PART = 'load-balancer';
export const exposedPart = (scheme: Scheme): string => `exposed/${scheme}`;

const SCHEMES = ['internal', 'public'] as const;
export const BALANCER_PARTS = [BALANCER_PART, ...SCHEMES.map(exposedPart)];

export interface WantedListener extends Listener {
  /** The entry of `expose` that asks for it. Software's listeners have none. */
  readonly exposure?: Exposure;
}

export interface WantedBalancer {
  readonly part: string;
  readonly scheme: Scheme;
  /** The field that asks for it. */
  readonly path: Path;
  readonly listeners: readonly WantedListener[];
  readonly groups: readonly string[];
}

/** A departing group may still have a port that its successor has taken over. Both serve it, if on the same port. */
function exposedListeners(spec: ClusterSpec): WantedListener[] {
  return [...Map.groupBy(exposuresOf(spec), ({ port }) => port).values()].flatMap(([exposure, ...departing]) => {
    if (!exposure) return [];
    const groups = [exposure, ...departing.filter(({ targetPort }) => targetPort === exposure.targetPort)];
    const { port, healthPath, scheme } = exposure;
    return { port, healthPath, groups: groups.map(({ group }) => group), hairpin: scheme === 'internal', exposure };
  });
}

function balancer(part: string, scheme: Scheme, listeners: readonly WantedListener[]): WantedBalancer[] {
  const [first] = listeners;
  const groups = [...new Set(listeners.flatMap((listener) => listener.groups))];
  return first ? [{ part, scheme, listeners, groups, path: first.exposure?.path ?? ['loadBalancer'] }] : [];
}

/** One balancer for each scheme in use under `expose`. */
export function exposedBalancersOf(spec: ClusterSpec): WantedBalancer[] {
  const byScheme = Map.groupBy(exposedListeners(spec), ({ exposure }) => exposure?.scheme);
  return SCHEMES.flatMap((scheme) => balancer(exposedPart(scheme), scheme, byScheme.get(scheme) ?? []));
}

export function balancersOf(spec: ClusterSpec): WantedBalancer[] {
  const ofSoftware = (): Listener[] =>
    softwareIn(spec)
      .flatMap((software) => software.aws.listeners?.(spec) ?? [])
      .filter((listener) => listener.groups.length > 0);
  return [
    ...(spec.loadBalancer ? balancer(BALANCER_PART, spec.loadBalancer, ofSoftware()) : []),
    ...exposedBalancersOf(spec),
  ];
}

/** The ports of all the cluster's load balancers. */
export const listenersOf = (spec: ClusterSpec): WantedListener[] =>
  balancersOf(spec).flatMap(({ listeners }) => listeners);

export const recordOf = (pins: Pins, { part, scheme }: WantedBalancer): LoadBalancerRecord | undefined =>
  part === BALANCER_PART ? pins.loadBalancer : pins.exposed?.[scheme];

/** The subnets that the balancer needs for one of its groups. Undefined in the network that Drover creates. */
export const subnetsOf = (
  placement: GroupPlacement | undefined,
  { part, scheme }: WantedBalancer,
): readonly SubnetPlacement[] | undefined =>
  part === BALANCER_PART ? placement?.balancerSubnets : placement?.exposedSubnets?.[scheme];
