import { createClient } from '../api/client.ts';
import type { Context, Options } from '../context.ts';

/** Ansible's group names are identifiers. */
const groupName = (name: string): string => name.replaceAll('-', '_');

/** JSON, which Ansible's YAML inventory plugin reads. It has a group for each of the file's groups and for each role. */
export async function inventory(
  context: Context,
  name: string,
  options: Options & { readonly public?: boolean },
): Promise<void> {
  const cluster = await (await createClient(context, options)).cluster(name);
  const nodes = cluster.nodes.filter(({ privateIp }) => privateIp);
  const children = new Map<string, { hosts: Record<string, null> }>();
  for (const node of nodes) {
    for (const group of [node.group, ...node.roles.map((role) => `role-${role}`)].map(groupName)) {
      const child = children.get(group) ?? { hosts: {} };
      child.hosts[node.name] = null;
      children.set(group, child);
    }
  }
  const hosts = nodes.map(({ name: node, privateIp, publicIp, instanceId, zone }) => {
    const ansible_host = (options.public && publicIp) || privateIp;
    return [node, { ansible_host, drover_instance_id: instanceId, drover_zone: zone }] as const;
  });
  context.terminal.printJson({ all: { hosts: Object.fromEntries(hosts), children: Object.fromEntries(children) } });
}
