import type { Cluster, Endpoint, Member } from '../../model/cluster.ts';
import type { ClusterSpec } from '../../model/spec.ts';
import { runsConsul } from '../consul/roles.ts';
import { ServerApi } from '../hashicorp/api.ts';
import { apiEndpoint, tunnelTo } from '../hashicorp/endpoints.ts';
import { gossipKeys } from '../hashicorp/gossip.ts';
import { credentialsFor, joining } from '../hashicorp/joining/guest.ts';
import { foreignPorts } from '../hashicorp/joining/ports.ts';
import { hasJoined, looksUpServers, lookupRights, realmOf, remoteSecrets } from '../hashicorp/joining/remote.ts';
import { runningMembers } from '../hashicorp/members.ts';
import { addressesOf, localEnvironment, unitOf } from '../hashicorp/product.ts';
import { managementTokens, settleTokens } from '../hashicorp/settle-tokens.ts';
import { agentTls } from '../hashicorp/tls.ts';
import { onePort, type PortRule } from '../kit/aws-needs.ts';
import { groupsWhere, membersWhere } from '../kit/groups.ts';
import { scraperPorts } from '../kit/metrics.ts';
import type { Software } from '../kit/software.ts';
import { nomadAdminTokens } from './admin-tokens.ts';
import { INTRODUCTIONS, tooOldToJoin } from './admission.ts';
import { NOMAD } from './agent.ts';
import { bootstrapAcls } from './bootstrap.ts';
import { BRIDGE, chosenBridgeBlock } from './bridge.ts';
import { nomadChanges } from './changes.ts';
import { checkNomad } from './check.ts';
import { keyPermissions } from './consul-keys.ts';
import { runsPlugin } from './csi/check.ts';
import { moveControllerToRole } from './csi/plugin.ts';
import { UNPRIVILEGED } from './csi/privileged.ts';
import { csiVolumes } from './csi/provider.ts';
import { csiRoles } from './csi/rights.ts';
import { endDrains } from './drain.ts';
import { handover } from './handover.ts';
import { awaitNomad, readmitClients } from './health.ts';
import { ecrRights, pullsFromEcr } from './images/ecr.ts';
import { registryPasswords } from './images/logins.ts';
import { introduceClients, introduceEarlyClients } from './introduction.ts';
import { leaveRemoteNomad } from './leave-remote.ts';
import { revokeLostLogins } from './lost-logins.ts';
import { nomadMetrics } from './metrics.ts';
import { nomadMonitoring } from './monitoring.ts';
import { configureNomad, installNomad, nomadSafeguards, refreshNomad, stopContainersUsing } from './node-setup.ts';
import { planWorkloads } from './plan.ts';
import { nomadRelease } from './release.ts';
import { nomadSnapshots } from './restore/snapshots.ts';
import { nomadRoleAccess } from './role-access.ts';
import { isNomadClient, isNomadServer, runsNomad } from './roles.ts';
import { nomadRounds } from './rounds.ts';
import { nomadScaling } from './scaling/scaling.ts';
import { nomadGroupFields, nomadSection } from './settings.ts';
import { restartSidecars } from './sidecars.ts';
import { JOBS_IN_MESH } from './sidecars.ts';
import { NOMAD_STARTER } from './starter.ts';
import { deliverTokenFiles } from './token-files.ts';
import { renewWorkloads, runWorkloads, stopWorkloads } from './workloads.ts';

function ports(spec: ClusterSpec): PortRule[] {
  const servers = groupsWhere(spec, isNomadServer);
  const clients = groupsWhere(spec, isNomadClient);
  const { dynamicPorts } = spec.nomad;
  const api = { description: 'Nomad API', protocol: 'tcp', ports: onePort(NOMAD.httpsPort), groups: servers } as const;
  const rules: PortRule[] = [
    { ...api, sources: 'operators' },
    { ...api, sources: groupsWhere(spec, runsConsul) },
    {
      description: 'Nomad RPC',
      protocol: 'tcp',
      ports: onePort(NOMAD.rpcPort),
      groups: servers,
      sources: groupsWhere(spec, runsNomad),
    },
    ...(['tcp', 'udp'] as const).flatMap((protocol) => [
      { description: 'Nomad gossip', protocol, ports: onePort(NOMAD.wanPort), groups: servers, sources: servers },
      { description: 'Nomad jobs', protocol, ports: dynamicPorts, groups: clients, sources: Object.keys(spec.groups) },
    ]),
    ...foreignPorts(NOMAD, spec),
    ...scraperPorts(spec, nomadMetrics.port, runsNomad),
  ];
  return rules.filter((rule) => rule.groups.length > 0);
}

const endpoints = (cluster: Cluster): Endpoint[] => apiEndpoint(NOMAD, cluster, membersWhere(cluster, isNomadServer));

function certificateNames(cluster: Cluster, node: Member): string[] {
  const server = isNomadServer(node.spec);
  const roles = [...(server ? ['server'] : []), ...(isNomadClient(node.spec) ? ['client'] : [])];
  return [...roles.map((role) => `${role}.${realmOf(NOMAD, cluster)}.nomad`), ...addressesOf(cluster, node, server)];
}

export const nomad: Software<'nomad'> = {
  name: 'nomad',
  settings: {
    section: nomadSection,
    groupFields: nomadGroupFields,
    check: checkNomad,
    starter: NOMAD_STARTER,
    references: (spec) => [...remoteSecrets(NOMAD, spec), ...registryPasswords(spec)],
  },
  roles: {
    'nomad-server': {
      server: true,
      defaultCount: 5,
      defaultInstanceType: 'm5.large',
      rootSize: { default: 20, least: 10 },
    },
    'nomad-client': {
      server: false,
      defaultCount: 3,
      defaultInstanceType: 'm5.large',
      rootSize: { default: 40, least: 20 },
      poolOf: ({ nodePool = 'default' }) => `nomad/${nodePool}`,
    },
  },
  runsOn: runsNomad,
  aws: {
    ports,
    innerBlocks: chosenBridgeBlock,
    listeners: (spec) => [
      { port: NOMAD.httpsPort, groups: groupsWhere(spec, isNomadServer), healthPath: '/v1/agent/health?type=server' },
    ],
    rights: (cluster, group) => [...ecrRights(cluster, group), ...lookupRights(NOMAD, cluster.spec, group)],
    needsRights: (spec, group) =>
      runsPlugin(spec)(group) || pullsFromEcr(spec, group) || looksUpServers(NOMAD, spec, group),
    workloadRoles: csiRoles,
  },
  node: {
    environment: (cluster) => ({
      ...localEnvironment(NOMAD),
      NOMAD_REGION: realmOf(NOMAD, cluster),
    }),
    install: installNomad,
    safeguards: nomadSafeguards,
    revisions: [BRIDGE, JOBS_IN_MESH, INTRODUCTIONS, UNPRIVILEGED],
    admit: introduceClients,
    readmit: readmitClients,
    configure: configureNomad,
    refresh: refreshNomad,
    releaseMount: stopContainersUsing,
    units: () => [unitOf(NOMAD)],
  },
  async bootstrap(session) {
    if (!session.onlyScales) {
      await session.once('nomad: bootstrap', () => bootstrapAcls(session).then(() => true));
      await session.once('management tokens', () => settleTokens(session, nomadAdminTokens));
    }
    await endDrains(new ServerApi(session, NOMAD));
    await session.once('nomad: token files', () => deliverTokenFiles(session).then(() => true));
    await session.once('nomad: early clients', () => introduceEarlyClients(session).then(() => true));
  },
  async awaitHealthy(session) {
    await session.once('nomad: healthy', () => awaitNomad(session).then(() => true));
    await moveControllerToRole(new ServerApi(session, NOMAD));
  },
  monitoring: nomadMonitoring,
  access: {
    endpoints,
    tunnel: tunnelTo(NOMAD),
    roles: nomadRoleAccess,
    handover,
    permissions: keyPermissions,
    credentials(cluster, secrets, issued) {
      const env = Object.fromEntries(endpoints(cluster).map(({ url }) => [NOMAD.variables.address, url]));
      return credentialsFor(NOMAD, cluster, secrets, issued, {
        ...env,
        NOMAD_REGION: cluster.spec.nomad.region,
      });
    },
  },
  release: nomadRelease,
  tls: agentTls(NOMAD, certificateNames),
  changes: nomadChanges,
  rounds: nomadRounds,
  scaling: nomadScaling,
  workloads: {
    plan: planWorkloads,
    run: runWorkloads,
    // In a joined Nomad, other people's jobs must be moved rather than stopped.
    stop: async (session) => (hasJoined(NOMAD, session.spec) ? undefined : stopWorkloads(session)),
    volumes: csiVolumes,
  },
  metrics: nomadMetrics,
  joining: { ...joining(NOMAD, leaveRemoteNomad), refusesVersion: tooOldToJoin },
  snapshots: nomadSnapshots,
  rotation: {
    sharedKeys: gossipKeys(NOMAD),
    tokens: managementTokens(nomadAdminTokens),
    trustChanged: restartSidecars,
    members: (session) => runningMembers(session, NOMAD, ['/v1/agent/members', '/v1/nodes']),
    async renew(session) {
      await session.once('nomad: workloads', () => renewWorkloads(session).then(() => true));
      await revokeLostLogins(new ServerApi(session, NOMAD));
    },
    revision: 2,
  },
};
