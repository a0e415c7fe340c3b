import { portion } from '../../model/fields/share.ts';
import { problem, type Findings } from '../../model/findings.ts';
import { nodeName, type ClusterSpec, type GroupSpec } from '../../model/spec.ts';
import { isServer } from '../../software/registry.ts';

/** Says why a group cannot have a temporary node of this number. */
export function whyNoSurge(spec: ClusterSpec, name: string, group: GroupSpec, index: number): string | undefined {
  if (isServer(group)) return 'servers are replaced one by one';
  if (group.privateIps && group.privateIps.length < index) return `\`privateIps\` has no address for node ${index}`;
  if (Object.values(group.volumes).some(({ volumeIds }) => volumeIds)) return 'its volumes are named by `volumeIds`';
  const hostname = nodeName(spec.name, name, index);
  return hostname.length > spec.hostnames.maxLength ? `${hostname} is longer than hostnames.maxLength` : undefined;
}

export function* checkSurge(spec: ClusterSpec, group: GroupSpec, name: string): Findings {
  const added = Math.min(Math.ceil(portion(group.maxSurge ?? 0, group.count)), group.count);
  const why = added > 0 && whyNoSurge(spec, name, group, group.count + added);
  if (why) yield problem(['maxSurge'], `cannot add nodes to ${name}, as ${why}`, `Give ${name} maxSurge: 0.`);
}
