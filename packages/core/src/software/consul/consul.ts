import type { Cluster, Endpoint, Member } from '../../model/cluster.ts';
import type { ClusterSpec } from '../../model/spec.ts';
import { ServerApi } from '../hashicorp/api.ts';
import { apiEndpoint, tunnelTo } from '../hashicorp/endpoints.ts';
import { gossipKeys } from '../hashicorp/gossip.ts';
import { reachRemote } from '../hashicorp/joining/contact.ts';
import { credentialsFor, joining } from '../hashicorp/joining/guest.ts';
import { foreignPorts } from '../hashicorp/joining/ports.ts';
import { isSecondary, looksUpServers, lookupRights, realmOf, remoteSecrets } from '../hashicorp/joining/remote.ts';
import { runningMembers } from '../hashicorp/members.ts';
import { addressesOf } from '../hashicorp/product.ts';
import { managementTokens, settleTokens } from '../hashicorp/settle-tokens.ts';
import { agentTls } from '../hashicorp/tls.ts';
import { tokenFileField } from '../hashicorp/token-field.ts';
import { onePort, type PortRule } from '../kit/aws-needs.ts';
import { groupsWhere, membersWhere } from '../kit/groups.ts';
import { scraperPorts } from '../kit/metrics.ts';
import type { Software } from '../kit/software.ts';
import { reconcileAcls } from './acls.ts';
import { consulAdminTokens } from './admin-tokens.ts';
import { CONSUL, LAN_PORT } from './agent.ts';
import { firstStart, restartOnOwnTokens, usesAutoEncrypt } from './auto-encrypt.ts';
import { consulChanges } from './changes.ts';
import type { ConsulConsumer } from './consumer.ts';
import { awaitConsul, awaitReplication } from './health.ts';
import { consulWorkloads } from './intentions.ts';
import { leaveRemoteConsul } from './leave-remote.ts';
import { sidecarPorts } from './mesh.ts';
import { consulMetrics } from './metrics.ts';
import { consulMonitoring } from './monitoring.ts';
import { consulNode } from './node-setup.ts';
import { consulRoleAccess } from './role-access.ts';
import { isConsulServer, runsConsul, usesConsul } from './roles.ts';
import { consulRounds } from './rounds.ts';
import { checkConsul, consulSection, consulSettings, intentionsIn } from './settings.ts';
import { consulSnapshots } from './snapshots.ts';

function ports(spec: ClusterSpec): PortRule[] {
  const servers = groupsWhere(spec, isConsulServer);
  const agents = groupsWhere(spec, runsConsul);
  return [
    { description: 'Consul RPC', protocol: 'tcp', ports: onePort(CONSUL.rpcPort), groups: servers, sources: agents },
    ...(['tcp', 'udp'] as const).flatMap((protocol) => [
      { description: 'Consul LAN gossip', protocol, ports: onePort(LAN_PORT), groups: agents, sources: agents },
      { description: 'Consul WAN gossip', protocol, ports: onePort(CONSUL.wanPort), groups: servers, sources: servers },
    ]),
    { description: 'Consul API', protocol: 'tcp', ports: onePort(CONSUL.httpsPort), groups: servers, sources: agents },
    {
      description: 'Consul API',
      protocol: 'tcp',
      ports: onePort(CONSUL.httpsPort),
      groups: servers,
      sources: 'operators',
    },
    ...sidecarPorts(spec),
    ...foreignPorts(CONSUL, spec),
    ...scraperPorts(spec, consulMetrics.port, runsConsul),
  ];
}

const endpoints = (cluster: Cluster): Endpoint[] => apiEndpoint(CONSUL, cluster, membersWhere(cluster, isConsulServer));

function certificateNames(cluster: Cluster, node: Member): string[] {
  const server = isConsulServer(node.spec);
  return [`${server ? 'server' : 'client'}.${realmOf(CONSUL, cluster)}.consul`, ...addressesOf(cluster, node, server)];
}

export const consulFor = (consumer: ConsulConsumer): Software<'consul'> => ({
  name: 'consul',
  settings: {
    section: consulSection,
    groupFields: {
      consulToken: tokenFileField
        .optional()
        .describe("A Consul token in a file on each node, for the group's scripts."),
    },
    check: checkConsul,
    references: (spec) => remoteSecrets(CONSUL, spec),
  },
  roles: {
    'consul-server': {
      server: true,
      defaultCount: 5,
      defaultInstanceType: 'm5.large',
      rootSize: { default: 20, least: 10 },
    },
    'consul-client': { server: false, defaultCount: 3, defaultInstanceType: 'm5.large' },
  },
  runsOn: (group, spec) => usesConsul(spec) && runsConsul(group),
  aws: {
    ports,
    listeners: (spec) => [
      { port: CONSUL.httpsPort, groups: groupsWhere(spec, isConsulServer), healthPath: '/v1/status/leader' },
    ],
    rights: ({ spec }, group) => lookupRights(CONSUL, spec, group),
    needsRights: (spec, group) => looksUpServers(CONSUL, spec, group),
  },
  node: consulNode(consumer),
  async bootstrap(session) {
    const api = new ServerApi(session, CONSUL);
    await reachRemote(api, firstStart);
    await session.once('consul: bootstrap', () => reconcileAcls(session, consumer, api).then(() => true));
    if (usesAutoEncrypt(session.spec)) await session.once('own tokens', () => restartOnOwnTokens(api));
    if (isSecondary(CONSUL, session.spec)) await session.once('replication', () => awaitReplication(api));
    if (!session.onlyScales) await session.once('management tokens', () => settleTokens(session, consulAdminTokens));
  },
  async awaitHealthy(session) {
    await session.once('consul: healthy', () => awaitConsul(session).then(() => true));
  },
  monitoring: consulMonitoring,
  access: {
    endpoints,
    tunnel: tunnelTo(CONSUL),
    roles: consulRoleAccess,
    permissions: (spec) =>
      intentionsIn(spec).map(({ source, destination, action }) => ({
        kind: 'intention',
        name: destination,
        detail: `${action} calls from ${source}`,
        allows: action === 'allow',
      })),
    credentials(cluster, secrets, issued) {
      const env = Object.fromEntries(endpoints(cluster).map(({ url }) => [CONSUL.variables.address, url]));
      return credentialsFor(CONSUL, cluster, secrets, issued, env);
    },
  },
  release: {
    defaultVersion: '2.1.0',
    requested: (spec) => consulSettings(spec).version,
    upgradePath: { seriesAtOnce: 2, lastMinors: { 1: 22 }, stops: { '1.10': '1.10.12', '2.0': 'the latest 2.0.x' } },
  },
  tls: agentTls(CONSUL, certificateNames),
  changes: consulChanges,
  rounds: consulRounds,
  workloads: consulWorkloads,
  joining: joining(CONSUL, leaveRemoteConsul),
  metrics: consulMetrics,
  snapshots: consulSnapshots,
  rotation: {
    sharedKeys: gossipKeys(CONSUL),
    tokens: managementTokens(consulAdminTokens),
    members: (session) => runningMembers(session, CONSUL, ['/v1/agent/members', '/v1/agent/members?wan=1']),
  },
});
