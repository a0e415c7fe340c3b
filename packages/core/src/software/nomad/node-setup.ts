import type { Action } from '../../model/actions.ts';
import type { Cluster, Member } from '../../model/cluster.ts';
import { isMap } from '../../model/fields/scalars.ts';
import { CONSUL } from '../consul/agent.ts';
import { usesConsul } from '../consul/roles.ts';
import { nodeToken } from '../consul/wanted-acls.ts';
import { validation } from '../hashicorp/agent.ts';
import { httpAction } from '../hashicorp/api.ts';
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
  unitOf,
} from '../hashicorp/product.ts';
import { hasServed, rejoin, serverHosts, startAgent } from '../hashicorp/servers.ts';
import { unitFile } from '../hashicorp/unit.ts';
import type { ClusterSecrets } from '../kit/secrets.ts';
import { NOMAD } from './agent.ts';
import { installBridge } from './bridge.ts';
import { hostVolumes, nomadConfig, nomadJoining } from './config.ts';
import { DOCKER, installDocker } from './docker.ts';
import { installEcrHelper } from './images/ecr.ts';
import { loginsFile } from './images/logins.ts';
import { scraperVolume } from './metrics.ts';
import { dropIntroduction, startsBeforeTokens } from './introduction.ts';
import { isNomadClient, isNomadServer } from './roles.ts';
import { dropStaleRegistration } from './stale-registration.ts';

export const LEAVE_DROP_IN = '/etc/systemd/system/nomad.service.d/drover-leave.conf';

export function installNomad(cluster: Cluster, node: Member): Action[] {
  const client = isNomadClient(node.spec);
  return [
    ...installAgent(NOMAD, cluster, node),
    unitFile(NOMAD, {
      arguments: `-config=${configDirectory(NOMAD)}`,
      after: [...(usesConsul(cluster.spec) ? [unitOf(CONSUL)] : []), ...(client ? [DOCKER] : [])],
      paths: [dataDirectory(NOMAD, node.spec), ...Object.values(hostVolumes(node.spec))],
      service: { KillSignal: 'SIGINT', TasksMax: 'infinity', LimitNPROC: 'infinity', OOMScoreAdjust: '-1000' },
    }),
    ...(client ? installDocker(cluster, node) : []),
    ...installBridge(cluster, node),
    ...installEcrHelper(cluster, node.spec),
  ];
}

/** On Arm only dmidecode tells the processor's speed. A client that finds 0 MHz passes for healthy, and takes no job. */
export function nomadSafeguards({ spec }: Cluster, node: Member): Action[] {
  const { client } = spec.nomad.config;
  const isTold = isMap(client) && Boolean(client['cpu_total_compute']);
  if (node.architecture !== 'arm64' || !isNomadClient(node.spec) || isTold) return [];
  return [{ do: 'packages', command: 'dmidecode', apt: ['dmidecode'], dnf: ['dmidecode'] }];
}

/** Nomad has no setting for these ids, but takes them from its data directory. */
function nodeIds(node: Member, secrets: ClusterSecrets): Action[] {
  const files = [
    ...(isNomadServer(node.spec) ? ['server/node-id'] : []),
    ...(isNomadClient(node.spec) ? ['client/client-id', 'client/secret-id'] : []),
  ];
  return files.map((file) => ({
    do: 'file',
    path: `${dataDirectory(NOMAD, node.spec)}/${file}`,
    content: secrets.uuid('nomad', file, node.name),
    mode: '0600',
  }));
}

/** A client that finds no Docker or Consul as it starts takes no jobs until it looks again, 15 to 30 s later. */
function awaitDependencies(cluster: Cluster, node: Member, secrets: ClusterSecrets): Action[] {
  if (!isNomadClient(node.spec)) return [];
  const docker: Action = { do: 'unit', name: DOCKER, state: 'started' };
  if (startsBeforeTokens(cluster, node) || !usesConsul(cluster.spec)) return [docker];
  const token = nodeToken(secrets, 'nomad', node).secret;
  return [
    docker,
    httpAction(CONSUL, token, {
      what: 'describe itself',
      path: '/v1/agent/self',
      until: { status: [200], seconds: 30 },
      discardBody: true,
    }),
    ...(node.rotation ? [dropStaleRegistration(node, token)] : []),
  ];
}

/** A container keeps its own mount of a host volume. Nomad starts the task again once it is back itself. */
export function stopContainersUsing(node: Member, path: string): Action[] {
  const script = 'docker ps --quiet --filter "volume=$1" | xargs --no-run-if-empty docker stop';
  return isNomadClient(node.spec)
    ? [{ do: 'exec', argv: ['sh', '-c', script, 'sh', path], seconds: 300, mayFail: true }]
    : [];
}

export const nomadHosts = (cluster: Cluster): Action => ({
  do: 'hosts',
  block: 'nomad',
  entries: serverHosts(NOMAD, cluster),
});

export function configureNomad(cluster: Cluster, node: Member, secrets: ClusterSecrets, certificate: string): Action[] {
  return [
    nomadHosts(cluster),
    // An abandoned departure may have left this file behind.
    ...(isNomadServer(node.spec) && hasServed(node) ? [{ do: 'remove', path: LEAVE_DROP_IN } as const] : []),
    { do: 'directory', path: dataDirectory(NOMAD, node.spec), mode: '0700' },
    ...nodeIds(node, secrets),
    ...(isNomadClient(node.spec) && hasServed(node) ? [dropIntroduction(node)] : []),
    ...movedPeers(NOMAD, cluster, node, secrets),
    ...dropStoredKeys(NOMAD, cluster, node),
    ...certificateFiles(NOMAD, trustedCas(NOMAD, cluster.spec, secrets), certificate),
    ...loginsFile(cluster, node, secrets),
    ...scraperVolume(cluster, node),
    ...configFiles(NOMAD, nomadConfig(cluster, node, secrets), nomadJoining(cluster, node)),
    ...followForeignServers(NOMAD, cluster),
    ...validation(NOMAD, cluster.spec.nomad.config),
    ...awaitDependencies(cluster, node, secrets),
    ...startAgent(NOMAD, cluster, node),
  ];
}

export const refreshNomad = (cluster: Cluster, node: Member, secrets: ClusterSecrets): Action[] => [
  nomadHosts(cluster),
  joinFile(NOMAD, nomadJoining(cluster, node)),
  ...rejoin(NOMAD, cluster, node),
  ...rejoinPrimary(NOMAD, cluster, node, secrets),
];
