import type { Pins } from '../model/pins.ts';
import type { ClusterSpec } from '../model/spec.ts';
import { exposedBalancersOf, recordOf } from './listeners.ts';

/** A target group in which the file wants some groups' nodes. */
export interface Membership {
  readonly arn: string;
  /** What messages call it. */
  readonly label: string;
  readonly groups: readonly string[];
  /** False for a target group of the user's, which may hold other targets too. */
  readonly own: boolean;
  /** Undefined for the target group's own port. */
  readonly port?: number;
  readonly healthTimeout: number;
}

/** With AWS's defaults, a target that has once failed its check needs 150 s to be healthy again. */
const USERS_HEALTH_TIMEOUT = 600;

export const targetGroupLabel = (arn: string): string => `the target group ${arn.split('/')[1] ?? arn}`;

export function membershipsOf(spec: ClusterSpec, pins: Pins): Membership[] {
  const own = exposedBalancersOf(spec).flatMap((balancer) =>
    balancer.listeners.flatMap(({ port, groups, exposure }): Membership[] => {
      // A repair may go by an earlier file than the one that the balancer was last built for.
      const arn = recordOf(pins, balancer)?.targetGroups?.[port];
      if (!arn || !exposure) return [];
      const { name, targetPort, healthTimeout } = exposure;
      return [{ arn, label: `the endpoint ${name}`, groups, own: true, port: targetPort, healthTimeout }];
    }),
  );
  const named = Object.entries(spec.groups).flatMap(([group, { targetGroups }]) =>
    targetGroups.map((arn) => ({ arn, group })),
  );
  const users = [...Map.groupBy(named, ({ arn }) => arn)].map(([arn, uses]) => ({
    arn,
    label: targetGroupLabel(arn),
    groups: uses.map(({ group }) => group),
    own: false,
    healthTimeout: USERS_HEALTH_TIMEOUT,
  }));
  return [...own, ...users];
}
