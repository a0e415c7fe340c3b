import type { Cluster, Member } from '../../model/cluster.ts';
import { mountPath, type GroupSpec } from '../../model/spec.ts';
import { CONSUL } from '../consul/agent.ts';
import { consulHas, hasOldGrpc } from '../consul/config.ts';
import { GRPC_PORT } from '../consul/mesh.ts';
import { usesConsul } from '../consul/roles.ts';
import { nodeToken } from '../consul/wanted-acls.ts';
import { remoteAddresses } from '../hashicorp/joining/finding.ts';
import { guestName, hasJoined, homeRealm, hostOf, isSecondary, realmOf } from '../hashicorp/joining/remote.ts';
import { gossipKey, managementToken } from '../hashicorp/joining/trust.ts';
import { dataDirectory, tlsFiles } from '../hashicorp/product.ts';
import { bootstrapExpect, hasServed } from '../hashicorp/servers.ts';
import { mergeConfig, type Config } from '../kit/extra-config.ts';
import { hasServerRole, membersWhere } from '../kit/groups.ts';
import { hasRevision } from '../kit/revisions.ts';
import type { ClusterSecrets } from '../kit/secrets.ts';
import { introductionConfig } from './admission.ts';
import { NOMAD } from './agent.ts';
import { BRIDGE, bridgeConfig } from './bridge.ts';
import { AUDIENCE, authMethodOf, isGuest } from './consul-access.ts';
import { allowsPrivileged } from './csi/privileged.ts';
import { DOCKER_DATA } from './docker.ts';
import { loginsConfig } from './images/logins.ts';
import { metricsConfig } from './metrics.ts';
import { withReadablePlugins } from './plugin-config.ts';
import { isNomadClient, isNomadServer } from './roles.ts';
import { datacenterOf } from './settings.ts';

/** Gives the host volumes' paths by name. A volume with a `count` gives `<name>-1`, `<name>-2` and so on. */
export function hostVolumes(group: GroupSpec): Record<string, string> {
  // These two would show a job the agents' keys, and the files and secrets of every other job.
  const isForJobs = (name: string): boolean => name !== 'state' && group.volumes[name]?.mount !== DOCKER_DATA;
  const chosen = group.hostVolumes ?? Object.keys(group.volumes).filter(isForJobs);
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

/** Keeps jobs from the memory and CPU of the system, Docker and the agents. Servers on the node need as much again. */
export function reserved({ pins }: Cluster, node: Pick<Member, 'group' | 'spec'>): { cpu: number; memory: number } {
  const tenth = Math.round((pins.placements[node.group]?.memory ?? 0) / 10);
  const shares = hasServerRole(node.spec) ? 2 : 1;
  return { cpu: 200 * shares, memory: Math.min(Math.max(tenth, 128), 1024) * shares };
}

export const clientMeta = (
  cluster: Cluster,
  node: Pick<Member, 'group' | 'spec' | 'zone'>,
): Record<string, string> => ({
  drover_group: node.group,
  drover_zone: node.zone,
  ...node.spec.meta,
  ...(cluster.spec.nomad.join && { drover_joined: cluster.name, drover_guest: guestName(cluster) }),
});

function client(cluster: Cluster, node: Member): Config {
  const { dynamicPorts } = cluster.spec.nomad;
  const { nodeClass, nodePool } = node.spec;
  const volumes = Object.entries(hostVolumes(node.spec)).map(([name, path]) => [name, { path }] as const);
  return {
    client: {
      enabled: true,
      node_class: nodeClass,
      node_pool: nodePool,
      meta: clientMeta(cluster, node),
      min_dynamic_port: dynamicPorts.from,
      max_dynamic_port: dynamicPorts.to,
      ...bridgeConfig(cluster, node),
      ...(hasRevision(cluster, BRIDGE.name) && { reserved: reserved(cluster, node) }),
      ...(volumes.length > 0 && { host_volume: Object.fromEntries(volumes) }),
    },
    ...(allowsPrivileged(cluster, node) && { plugin: { docker: { config: { allow_privileged: true } } } }),
  };
}

const NO_DISCOVERY = { server_auto_join: false, client_auto_join: false };

/** Agents find each other through Consul by the service name, so a second Nomad must neither look nor be found. */
const asGuest = (cluster: Cluster): Config => ({
  ...NO_DISCOVERY,
  server_service_name: `nomad-${cluster.name}`,
  client_service_name: `nomad-client-${cluster.name}`,
  service_auth_method: authMethodOf(cluster),
  task_auth_method: authMethodOf(cluster),
});

function consul(cluster: Cluster, node: Member, secrets: ClusterSecrets): Config {
  if (!usesConsul(cluster.spec)) return { ...NO_DISCOVERY, auto_advertise: false };
  const { ca_file } = tlsFiles(CONSUL);
  const grpc_address = `127.0.0.1:${GRPC_PORT}`;
  const identity = { aud: [AUDIENCE], ttl: '1h' };
  return {
    address: `127.0.0.1:${CONSUL.httpsPort}`,
    ssl: true,
    ca_file,
    ...(consulHas(cluster, 'grpcTls') && { grpc_address, grpc_ca_file: ca_file }),
    // An older Consul has no flag for gRPC's own CA, and takes `ca_file` for it.
    ...(hasOldGrpc(cluster) && { grpc_address }),
    token: nodeToken(secrets, 'nomad', node).secret,
    ...(isNomadServer(node.spec) && { service_identity: identity, task_identity: identity }),
    ...(isGuest(cluster.spec) && asGuest(cluster)),
  };
}

function server(cluster: Cluster, secrets: ClusterSecrets): Config {
  const { spec } = cluster;
  const secondary = isSecondary(NOMAD, spec);
  return {
    server: {
      enabled: true,
      encrypt: gossipKey(NOMAD, spec, secrets),
      ...introductionConfig(cluster),
      ...(secondary && { authoritative_region: homeRealm(NOMAD, cluster) }),
      // A joined Consul holds the public keys themselves, so Nomad must not change them by itself.
      ...(hasJoined(CONSUL, spec) && { root_key_rotation_threshold: '175200h' }),
    },
    // Nomad replicates only with a management token, and needs it before any could be made.
    ...(secondary && { acl: { enabled: true, replication_token: managementToken(NOMAD, spec, secrets) } }),
  };
}

export function nomadConfig(cluster: Cluster, node: Member, secrets: ClusterSecrets): Config {
  const { config } = cluster.spec.nomad;
  const own = {
    name: node.name,
    region: realmOf(NOMAD, cluster),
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
    ...(isNomadServer(node.spec) && server(cluster, secrets)),
    ...(isNomadClient(node.spec) && client(cluster, node)),
  };
  return withReadablePlugins(
    [loginsConfig(cluster, node), metricsConfig(cluster, node), config].reduce(mergeConfig, own),
  );
}

/** Servers are named through /etc/hosts. A server leaves itself out, or joining itself would end its attempts. */
export function nomadJoining(cluster: Cluster, node: Member): Config {
  const remote = remoteAddresses(NOMAD, cluster);
  const retrying = (retry_join: string[]): Config => ({ server_join: { retry_join, retry_interval: '1s' } });
  // Unlike `servers`, `retry_join` takes a lookup by tag and names that do not resolve yet.
  if (hasJoined(NOMAD, cluster.spec))
    return { client: hostOf(NOMAD, cluster) ? { servers: remote } : retrying(remote) };
  const servers = membersWhere(cluster, isNomadServer);
  if (!isNomadServer(node.spec)) return { client: { servers: servers.map(({ name }) => name) } };
  // A server stops trying after its first successful join, so a new secondary's servers must find each other through
  // the primary.
  const others = remote.length > 0 && !servers.some(hasServed) ? [] : servers.filter(({ name }) => name !== node.name);
  const known = [...others.map(({ name }) => name), ...remote];
  return { server: { ...bootstrapExpect(NOMAD, cluster), ...(known.length > 0 && retrying(known)) } };
}
