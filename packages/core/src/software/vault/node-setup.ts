import { required } from '../../errors.ts';
import type { Action } from '../../model/actions.ts';
import type { Cluster, Member } from '../../model/cluster.ts';
import { peersFile } from '../hashicorp/peers.ts';
import {
  certificateFiles,
  configDirectory,
  configFiles,
  dataDirectory,
  installAgent,
  joinFile,
  stateMount,
  tlsFiles,
  unitOf,
} from '../hashicorp/product.ts';
import { hasServed } from '../hashicorp/servers.ts';
import { unitFile } from '../hashicorp/unit.ts';
import { mergeConfig, type Config } from '../kit/extra-config.ts';
import { membersWhere } from '../kit/groups.ts';
import type { ClusterSecrets } from '../kit/secrets.ts';
import { serverName } from '../nomad/consul-access.ts';
import { isNomadServer } from '../nomad/roles.ts';
import { withMetrics } from './metrics.ts';
import { KEY_RESOURCE, peerName, RAFT_PORT, SHARED_NAME } from './names.ts';
import { VAULT, vaultServers } from './settings.ts';

const ENVIRONMENT_FILE = `${configDirectory(VAULT)}/drover.env`;

export const START: Action = { do: 'unit', name: unitOf(VAULT), state: 'started' };
export const STOP: Action = { do: 'unit', name: unitOf(VAULT), state: 'stopped' };

export const keyArn = (cluster: Cluster): string =>
  required(cluster.pins.resources?.[KEY_RESOURCE]?.id, "Vault's unseal key");

export const installVault = (cluster: Cluster, node: Member): Action[] => [
  { do: 'user', name: VAULT.user },
  ...installAgent(VAULT, cluster, node),
  unitFile(VAULT, {
    command: 'server',
    arguments: `-config=${configDirectory(VAULT)}`,
    after: [],
    paths: [dataDirectory(VAULT, node.spec)],
    service: {
      EnvironmentFile: ENVIRONMENT_FILE,
      KillSignal: 'SIGINT',
      LogsDirectory: 'vault',
      LogsDirectoryMode: '0700',
      NoNewPrivileges: 'yes',
      // Raft storage rules out mlock, so these keep the keys off the disk.
      MemorySwapMax: '0',
      LimitCORE: '0',
    },
  }),
];

function settings(cluster: Cluster, node: Member): Config {
  const { cert_file, key_file } = tlsFiles(VAULT);
  const own = {
    ui: true,
    disable_mlock: true,
    api_addr: `https://${node.privateIp}:${VAULT.httpsPort}`,
    cluster_addr: `https://${peerName(node)}:${RAFT_PORT}`,
    listener: { tcp: { address: `0.0.0.0:${VAULT.httpsPort}`, tls_cert_file: cert_file, tls_key_file: key_file } },
    seal: { awskms: { region: cluster.aws.region, kms_key_id: keyArn(cluster) } },
  };
  const config = mergeConfig(own, cluster.spec.vault.config);
  return cluster.spec.metrics ? withMetrics(config) : config;
}

/** Vault reads the storage block from one file only, so the whole block is written with the list of servers. */
function storage(cluster: Cluster, node: Member): Config {
  const retry_join = vaultServers(cluster)
    .filter(({ name }) => name !== node.name)
    .map((peer) => ({
      leader_api_addr: `https://${peerName(peer)}:${VAULT.httpsPort}`,
      leader_ca_cert_file: tlsFiles(VAULT).ca_file,
    }));
  const raft = {
    path: dataDirectory(VAULT, node.spec),
    node_id: node.name,
    // The defaults make an election take five times as long, and a new server wait up to 10 s more for its vote.
    performance_multiplier: 1,
    autopilot_update_interval: '1s',
    autopilot_reconcile_interval: '2s',
    ...(retry_join.length > 0 && { retry_join }),
  };
  return { storage: { raft } };
}

/** KMS may lie behind the proxy. The other servers and Nomad do not. */
function environment(cluster: Cluster): Action {
  const { proxy, noProxy } = cluster.spec.network;
  const direct = [SHARED_NAME, serverName(cluster), ...noProxy].join(',');
  const variables = proxy === undefined ? [] : Object.entries({ HTTPS_PROXY: proxy, NO_PROXY: direct });
  const content = variables.map(([name, value]) => `${name}="${value.replace(/["\\$`]/g, '\\$&')}"\n`).join('');
  return {
    do: 'file',
    path: ENVIRONMENT_FILE,
    content,
    mode: '0600',
    onChange: { unit: unitOf(VAULT), then: 'restart' },
  };
}

const hosts = (cluster: Cluster): Action => ({
  do: 'hosts',
  block: 'vault',
  entries: [
    ...vaultServers(cluster).map((server) => ({ ip: server.privateIp, name: peerName(server) })),
    ...membersWhere(cluster, isNomadServer).map((server) => ({ ip: server.privateIp, name: serverName(cluster) })),
  ],
});

export const storageDirectory = (node: Member): Action => ({
  do: 'directory',
  path: dataDirectory(VAULT, node.spec),
  mode: '0700',
  owner: VAULT.user,
});

/** Raft knows the servers by name, so a majority finds itself at new addresses. Fewer must be told that they are all. */
function survivingPeers(cluster: Cluster, node: Member): Action[] {
  if (!node.adopted) return [];
  const servers = vaultServers(cluster);
  const survivors = servers.filter(({ adopted }) => adopted);
  const peers = survivors.map((one) => ({ id: one.name, address: `${peerName(one)}:${RAFT_PORT}` }));
  const isMinority = !servers.some(hasServed) && survivors.length * 2 <= servers.length;
  return [peersFile(VAULT, `${dataDirectory(VAULT, node.spec)}/raft/peers.json`, isMinority ? peers : [])];
}

export function configureVault(cluster: Cluster, node: Member, secrets: ClusterSecrets, certificate: string): Action[] {
  // A volume from an earlier instance holds files under that instance's numeric id for the user.
  const argv = ['chown', '-hR', `${VAULT.user}:`, dataDirectory(VAULT, node.spec)];
  return [
    hosts(cluster),
    storageDirectory(node),
    ...survivingPeers(cluster, node),
    ...(stateMount(node.spec) === undefined ? [] : [{ do: 'exec', argv, seconds: 60, mayFail: true } as const]),
    ...certificateFiles(VAULT, secrets.caCertificate, certificate),
    ...configFiles(VAULT, settings(cluster, node), storage(cluster, node)),
    environment(cluster),
    START,
  ];
}

export const refreshVault = (cluster: Cluster, node: Member): Action[] => [
  hosts(cluster),
  joinFile(VAULT, storage(cluster, node)),
];
