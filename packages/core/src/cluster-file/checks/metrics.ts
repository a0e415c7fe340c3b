import type { Problem } from '../../errors.ts';
import type { ClusterSpec } from '../../model/spec.ts';
import { softwareIn } from '../../software/registry.ts';

export function checkMetrics(spec: ClusterSpec): Problem[] {
  if (!spec.metrics) return [];
  if (!softwareIn(spec).some(({ metrics }) => metrics)) {
    const hint = 'Remove it. `ingress` opens the ports of your own exporters.';
    return [{ path: ['metrics'], message: 'needs a group that runs Consul, Nomad or Vault', hint }];
  }
  const hint = `Name one of ${Object.keys(spec.groups).join(', ')}, or give the scraper's block under \`cidrs\`.`;
  return spec.metrics.groups.flatMap((name, index) =>
    Object.hasOwn(spec.groups, name)
      ? []
      : [{ path: ['metrics', 'groups', index], message: `"${name}" is not a group of this cluster`, hint }],
  );
}
