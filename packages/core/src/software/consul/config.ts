import type { Cluster, Member } from '../../model/cluster.ts';
import { remoteAddresses } from '../hashicorp/joining/finding.ts';
import { hasJoined, homeRealm, isSecondary, realmOf, remoteOf } from '../hashicorp/joining/remote.ts';
import { gossipKey, managementToken } from '../hashicorp/joining/trust.ts';
import { dataDirectory, tlsFiles } from '../hashicorp/product.ts';
import { bootstrapExpect, serverId } from '../hashicorp/servers.ts';
import { mergeConfig, type Config } from '../kit/extra-config.ts';
import { membersWhere } from '../kit/groups.ts';
import { hasRevision } from '../kit/revisions.ts';
import type { ClusterSecrets } from '../kit/secrets.ts';
import { atLeast, pinnedVersion } from '../kit/versions.ts';
import { CONSUL } from './agent.ts';
import { usesAutoEncrypt } from './auto-encrypt.ts';
import { GRPC_PORT, GRPC_TLS_SINCE, MESH } from './mesh.ts';
import { metricsConfig } from './metrics.ts';
import { isConsulServer } from './roles.ts';
import { consulSettings } from './settings.ts';
import { nodeToken, replicationToken } from './wanted-acls.ts';

/** The release that brought each setting. */
const SINCE = {
  uiConfig: '1.9.0',
  intentionsByName: '1.9.0',
  meshRule: '1.10.0',
  initialManagement: '1.11.0',
  pruneWan: '1.11.0',
  tlsBlock: '1.12.0',
  grpcTls: GRPC_TLS_SINCE,
  transferLeader: '1.15.0',
  rejoinAge: '1.16.0',
  dnsToken: '1.17.0',
};

export const consulHas = (cluster: Cluster, feature: keyof typeof SINCE): boolean =>
  atLeast(pinnedVersion(cluster, 'consul'), SINCE[feature]);

/** In an upgrade, the agents that have yet to restart still lack what the pinned release has. */
export const everyAgentHas = (cluster: Cluster, feature: keyof typeof SINCE): boolean =>
  consulHas(cluster, feature) &&
  cluster.members.every(({ versions }) => !versions?.['consul'] || atLeast(versions['consul'], SINCE[feature]));

/** RPC is mutual TLS. HTTPS asks for a token and no certificate, so that browsers and the stock CLI work. */
function tls(cluster: Cluster): Config {
  const outgoing = { ...tlsFiles(CONSUL), verify_outgoing: true };
  if (!consulHas(cluster, 'tlsBlock')) return { ...outgoing, verify_incoming_rpc: true, verify_server_hostname: true };
  return { tls: { defaults: outgoing, internal_rpc: { verify_incoming: true, verify_server_hostname: true } } };
}

/** Before gRPC had a port for TLS, its one port used TLS whenever HTTPS did. */
export const hasOldGrpc = (cluster: Cluster): boolean =>
  !consulHas(cluster, 'grpcTls') && hasRevision(cluster, MESH.name);

/** Before DNS had a token slot, it used the anonymous token. A guest must leave that one alone. */
export const needsDefaultToken = (cluster: Cluster): boolean =>
  remoteOf(CONSUL, cluster.spec) !== undefined && consulSettings(cluster.spec).dns && !consulHas(cluster, 'dnsToken');

function tokens(cluster: Cluster, node: Member, secrets: ClusterSecrets): Config {
  const agent = nodeToken(secrets, 'agent', node).secret;
  // The management token is set here because the bootstrap endpoint hands the cluster to whoever calls it first.
  const management = consulHas(cluster, 'initialManagement') ? 'initial_management' : 'master';
  const ofServers = isSecondary(CONSUL, cluster.spec)
    ? { replication: replicationToken(secrets).secret }
    : isConsulServer(node.spec) && { [management]: managementToken(CONSUL, cluster.spec, secrets) };
  return {
    agent,
    ...(needsDefaultToken(cluster) && { default: nodeToken(secrets, 'dns', node).secret }),
    ...(consulHas(cluster, 'dnsToken') && { dns: agent }),
    ...(isConsulServer(node.spec) && ofServers),
  };
}

export function consulConfig(cluster: Cluster, node: Member, secrets: ClusterSecrets): Config {
  const { config } = consulSettings(cluster.spec);
  const server = isConsulServer(node.spec);
  const own = {
    datacenter: realmOf(CONSUL, cluster),
    primary_datacenter: homeRealm(CONSUL, cluster),
    node_name: node.name,
    node_id: serverId(CONSUL, secrets, node),
    node_meta: { 'drover-group': node.group, 'drover-zone': node.zone },
    data_dir: dataDirectory(CONSUL, node.spec),
    server,
    // Left to itself, Consul refuses to choose an address once docker0 exists.
    bind_addr: node.privateIp,
    advertise_addr: node.privateIp,
    client_addr: '127.0.0.1',
    ...(server && { addresses: { https: '0.0.0.0' } }),
    ports: {
      http: -1,
      https: CONSUL.httpsPort,
      ...(consulHas(cluster, 'grpcTls') && { grpc_tls: GRPC_PORT }),
      ...(hasOldGrpc(cluster) && { grpc: GRPC_PORT }),
    },
    // An old secondary's servers keep no leader if they have the mesh and their primary has not.
    ...(hasOldGrpc(cluster) && !isSecondary(CONSUL, cluster.spec) && { connect: { enabled: true } }),
    ...(consulHas(cluster, 'uiConfig') ? { ui_config: { enabled: server } } : { ui: server }),
    ...metricsConfig(cluster),
    retry_interval: '1s',
    // By default a server refuses data that has been idle for a week, as on a kept volume or a stopped instance.
    ...(server && consulHas(cluster, 'rejoinAge') && { server_rejoin_age_max: '87600h' }),
    // The default of 5 is meant for the smallest machines, and makes every election five times as long.
    performance: { raft_multiplier: 1 },
    disable_update_check: true,
    encrypt: gossipKey(CONSUL, cluster.spec, secrets),
    ...tls(cluster),
    ...(usesAutoEncrypt(cluster.spec) && { auto_encrypt: { tls: true } }),
    acl: {
      enabled: true,
      default_policy: 'deny',
      down_policy: 'extend-cache',
      // Without token replication a secondary can have no auth method.
      ...(isSecondary(CONSUL, cluster.spec) && { enable_token_replication: true }),
      tokens: tokens(cluster, node, secrets),
    },
  };
  return mergeConfig(own, config);
}

/** Servers are named through /etc/hosts. A server leaves itself out, or joining itself would end its attempts. */
export function consulJoining(cluster: Cluster, node: Member): Config {
  const remote = remoteAddresses(CONSUL, cluster);
  if (hasJoined(CONSUL, cluster.spec)) return { retry_join: remote };
  const servers = membersWhere(cluster, isConsulServer).map((server) => server.name);
  return {
    retry_join: servers.filter((name) => name !== node.name),
    ...(isConsulServer(node.spec) && bootstrapExpect(CONSUL, cluster)),
    ...(isConsulServer(node.spec) && remote.length > 0 && { retry_join_wan: remote, retry_interval_wan: '1s' }),
  };
}
