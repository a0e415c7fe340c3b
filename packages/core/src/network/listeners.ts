import { softwareIn } from '../software/registry.ts';
import type { Listener } from '../software/software.ts';
import type { ClusterSpec } from '../spec/cluster.ts';

/** The ports of the cluster's load balancer. With none, it has no balancer. */
export const listenersOf = (spec: ClusterSpec): Listener[] =>
  spec.loadBalancer === undefined
    ? []
    : softwareIn(spec)
        .flatMap((software) => software.listeners?.(spec) ?? [])
        .filter((listener) => listener.groups.length > 0);

export const balancedGroups = (spec: ClusterSpec): string[] => [
  ...new Set(listenersOf(spec).flatMap((listener) => listener.groups)),
];
