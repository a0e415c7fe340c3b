import { mountPath, type GroupSpec } from '../../spec/cluster.ts';
import { CONSUL, dataDirectory, NOMAD, tlsFiles } from '../agents/agent.ts';
import { mergeConfig, type Config } from '../agents/extra-config.ts';
import { isNomadClient, isNomadServer, membersWhere } from '../agents/roles.ts';
import { founding } from '../agents/servers.ts';
import { gossipKey } from '../agents/upkeep.ts';
import { consulHas } from '../consul/config.ts';
import { nodeToken } from '../consul/wanted-acls.ts';
import type { Cluster, ClusterSecrets, Member } from '../software.ts';
import { AUDIENCE } from './consul-access.ts';
import { clientSettings, datacenterOf, nomadSettings } from './settings.ts';

/** Paths by name. A volume with a `count` gives `<name>-1`, `<name>-2` and so on. */
export function hostVolumes(group: GroupSpec): Record<string, string> {
  const chosen = clientSettings(group).hostVolumes ?? Object.keys(group.volumes).filter((name) => name !== 'state');
  const paths: Record<string, string> = {};
  for (const [name, volume] of Object.entries(group.volumes)) {
    if (!isNomadClient(group) || !chosen.includes(name) || !volume.attach) continue;
    for (let ordinal = 1; ordinal <= volume.count; ordinal++) {
      const path = mountPath(volume, ordinal);
      if (path !== undefined) paths[volume.count > 1 ? `${name}-${ordinal}` : name] = path;
    }
  }
  return paths;
}

function client(cluster: Cluster, node: Member): Config {
  const { dynamicPorts, csi } = nomadSettings(cluster.spec);
  const { nodeClass, nodePool, meta } = clientSettings(node.spec);
  const volumes = Object.entries(hostVolumes(node.spec)).map(([name, path]) => [name, { path }] as const);
  return {
    client: {
      enabled: true,
      node_class: nodeClass,
      node_pool: nodePool,
      meta: { drover_group: node.group, drover_zone: node.zone, ...meta },
      min_dynamic_port: dynamicPorts.from,
      max_dynamic_port: dynamicPorts.to,
      ...(volumes.length > 0 && { host_volume: Object.fromEntries(volumes) }),
    },
    ...(csi.ebs && { plugin: { docker: { config: { allow_privileged: true } } } }),
  };
}

function consul(cluster: Cluster, node: Member, secrets: ClusterSecrets): Config {
  const { ca_file } = tlsFiles(CONSUL);
  const identity = { aud: [AUDIENCE], ttl: '1h' };
  return {
    address: `127.0.0.1:${CONSUL.httpsPort}`,
    ssl: true,
    ca_file,
    ...(consulHas(cluster, 'grpcTls') && { grpc_address: '127.0.0.1:8503', grpc_ca_file: ca_file }),
    token: nodeToken(secrets, 'nomad', node).secret,
    ...(isNomadServer(node.spec) && { service_identity: identity, task_identity: identity }),
  };
}

export function nomadConfig(cluster: Cluster, node: Member, secrets: ClusterSecrets): Config {
  const { region, config } = nomadSettings(cluster.spec);
  const own = {
    name: node.name,
    region,
    datacenter: datacenterOf(cluster.spec, node.spec),
    data_dir: dataDirectory(NOMAD, node.spec),
    bind_addr: '0.0.0.0',
    advertise: { http: node.privateIp, rpc: node.privateIp, serf: node.privateIp },
    disable_update_check: true,
    acl: { enabled: true },
    // Consul cannot show a client certificate when it fetches the keys of workload identities. RPC stays mutual.
    tls: { http: true, rpc: true, ...tlsFiles(NOMAD), verify_server_hostname: true, verify_https_client: false },
    consul: consul(cluster, node, secrets),
    // The unit stops the agent with SIGINT. Only a server that leaves for good gets SIGTERM.
    ...(isNomadServer(node.spec) && { leave_on_terminate: true }),
    ...(isNomadServer(node.spec) && { server: { enabled: true, encrypt: gossipKey(NOMAD, secrets) } }),
    ...(isNomadClient(node.spec) && client(cluster, node)),
  };
  return mergeConfig(own, config);
}

/** Servers are named through /etc/hosts. A server leaves itself out, or joining itself would end its attempts. */
export function nomadJoining(cluster: Cluster, node: Member): Config {
  const servers = membersWhere(cluster, isNomadServer).map((server) => server.name);
  const others = servers.filter((name) => name !== node.name);
  if (!isNomadServer(node.spec)) return { client: { servers } };
  const joining = others.length > 0 && { server_join: { retry_join: others, retry_interval: '1s' } };
  return { server: { ...founding(NOMAD, cluster), ...joining } };
}
