import type { Action } from '../../model/actions.ts';
import type { Cluster, Member } from '../../model/cluster.ts';
import { validation } from '../hashicorp/agent.ts';
import { dropStoredKeys } from '../hashicorp/gossip.ts';
import { followForeignServers } from '../hashicorp/joining/finding.ts';
import { rejoinPrimary } from '../hashicorp/joining/guest.ts';
import { trustedCas } from '../hashicorp/joining/trust.ts';
import { movedPeers } from '../hashicorp/peers.ts';
import {
  certificateFiles,
  configDirectory,
  configFiles,
  dataDirectory,
  installAgent,
  joinFile,
  localEnvironment,
  stateMount,
  unitOf,
} from '../hashicorp/product.ts';
import { rejoin, serverHosts, startAgent } from '../hashicorp/servers.ts';
import { writeTokenFile } from '../hashicorp/token-file.ts';
import { unitFile } from '../hashicorp/unit.ts';
import type { NodeSetup } from '../kit/node-setup.ts';
import type { ClusterSecrets } from '../kit/secrets.ts';
import { CONSUL } from './agent.ts';
import { FIRST_TOKEN_FILE, usesAutoEncrypt } from './auto-encrypt.ts';
import { consulConfig, consulJoining } from './config.ts';
import type { ConsulConsumer } from './consumer.ts';
import { forwardConsulNames } from './dns.ts';
import { MESH } from './mesh.ts';
import { consulSettings } from './settings.ts';
import { nodeToken } from './wanted-acls.ts';

function consulHosts(cluster: Cluster, node: Member, consumer: ConsulConsumer): Action {
  return { do: 'hosts', block: 'consul', entries: [...serverHosts(CONSUL, cluster), ...consumer.hosts(cluster, node)] };
}

const install = (cluster: Cluster, node: Member): Action[] => [
  { do: 'user', name: CONSUL.user },
  ...installAgent(CONSUL, cluster, node),
  unitFile(CONSUL, {
    arguments: `-config-dir=${configDirectory(CONSUL)}`,
    after: [],
    paths: [dataDirectory(CONSUL, node.spec)],
    service: { NoNewPrivileges: 'yes' },
  }),
  ...(consulSettings(cluster.spec).dns ? forwardConsulNames(node) : []),
];

function configure(
  cluster: Cluster,
  node: Member,
  secrets: ClusterSecrets,
  certificate: string,
  consumer: ConsulConsumer,
): Action[] {
  const data = dataDirectory(CONSUL, node.spec);
  const tokenFile = CONSUL.tokenFile(node.spec);
  // A volume from an earlier instance holds files under that instance's numeric id for the user.
  const takeOver: Action = { do: 'exec', argv: ['chown', '-hR', `${CONSUL.user}:`, data], seconds: 60, mayFail: true };
  return [
    consulHosts(cluster, node, consumer),
    { do: 'directory', path: data, mode: '0700', owner: CONSUL.user },
    ...movedPeers(CONSUL, cluster, node, secrets),
    ...(stateMount(node.spec) === undefined ? [] : [takeOver]),
    ...dropStoredKeys(CONSUL, cluster, node),
    ...(usesAutoEncrypt(cluster.spec) ? [{ do: 'remove', path: FIRST_TOKEN_FILE } as const] : []),
    ...certificateFiles(CONSUL, trustedCas(CONSUL, cluster.spec, secrets), certificate),
    ...configFiles(CONSUL, consulConfig(cluster, node, secrets), consulJoining(cluster, node)),
    ...followForeignServers(CONSUL, cluster),
    ...validation(CONSUL, consulSettings(cluster.spec).config),
    ...startAgent(CONSUL, cluster, node),
    ...(tokenFile ? [writeTokenFile(CONSUL, tokenFile, nodeToken(secrets, 'file', node).secret)] : []),
  ];
}

export const consulNode = (consumer: ConsulConsumer): NodeSetup => ({
  environment: () => localEnvironment(CONSUL),
  install,
  revisions: [MESH],
  configure: (cluster, node, secrets, certificate) => configure(cluster, node, secrets, certificate, consumer),
  refresh: (cluster, node, secrets) => [
    consulHosts(cluster, node, consumer),
    joinFile(CONSUL, consulJoining(cluster, node)),
    ...rejoin(CONSUL, cluster, node),
    ...rejoinPrimary(CONSUL, cluster, node, secrets),
  ],
  units: () => [unitOf(CONSUL)],
});
