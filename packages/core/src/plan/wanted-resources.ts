import type { Cluster } from '../model/cluster.ts';
import { exposuresOf } from '../model/exposures.ts';
import type { Resource } from '../model/resources.ts';
import { softwareIn } from '../software/registry.ts';

/** The resources that the software asks for, and the DNS records of exposed ports, by key. */
export function wantedResources(cluster: Cluster): Map<string, Resource> {
  const names = exposuresOf(cluster.spec).flatMap(({ hostname: name, hostedZone: zoneId, scheme, group }) => {
    if (!name) return [];
    const resource: Resource = { kind: 'public-name', name, zoneId, groups: [group], exposed: scheme };
    return [[`public-name/${name}/${zoneId ?? ''}`, resource] as const];
  });
  // Departing groups come last in a spec, and must not outrank the file's own.
  return new Map([
    ...names.reverse(),
    ...softwareIn(cluster.spec).flatMap((software) => Object.entries(software.aws.resources?.(cluster) ?? {})),
  ]);
}
