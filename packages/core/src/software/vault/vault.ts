import type { Cluster, Endpoint } from '../../model/cluster.ts';
import type { ClusterSpec } from '../../model/spec.ts';
import { apiEndpoint, tunnelTo } from '../hashicorp/endpoints.ts';
import { checkServersStay } from '../hashicorp/guard.ts';
import { addressesOf, certificateFiles, localEnvironment, tlsFiles, unitOf } from '../hashicorp/product.ts';
import type { PortRule } from '../kit/aws-needs.ts';
import { groupsWhere } from '../kit/groups.ts';
import { scraperPorts } from '../kit/metrics.ts';
import type { Software } from '../kit/software.ts';
import { NOMAD } from '../nomad/agent.ts';
import { isNomadServer } from '../nomad/roles.ts';
import { rotateAuditLog } from './audit-log.ts';
import { bootstrapVault } from './bootstrap.ts';
import { vaultRules } from './change-rules.ts';
import { handover } from './handover.ts';
import { awaitVault } from './health.ts';
import { vaultMetrics } from './metrics.ts';
import { vaultMonitoring } from './monitoring.ts';
import { KEY_RESOURCE, peerName, RAFT_PORT, ROOT_TOKEN, SHARED_NAME } from './names.ts';
import { configureVault, installVault, keyArn, refreshVault, START } from './node-setup.ts';
import { nomadAgents } from './nomad-access.ts';
import { vaultRoleAccess } from './role-access.ts';
import { replaceTokens } from './replace-tokens.ts';
import { vaultRounds } from './rounds.ts';
import { checkVault, isVaultServer, VAULT, vaultSection, vaultServers } from './settings.ts';
import { vaultSnapshots } from './snapshots.ts';
import { VAULT_STARTER } from './starter.ts';
import { ensureOwnToken } from './tokens.ts';

function ports(spec: ClusterSpec): PortRule[] {
  const servers = groupsWhere(spec, isVaultServer);
  const tcp = (description: string, port: number) =>
    ({ description, protocol: 'tcp', ports: { from: port, to: port } }) as const;
  return [
    { ...tcp('Vault API', VAULT.httpsPort), groups: servers, sources: 'operators' },
    {
      ...tcp('Vault API', VAULT.httpsPort),
      groups: servers,
      sources: groupsWhere(spec, ({ roles }) => roles.length > 0),
    },
    { ...tcp('Vault Raft', RAFT_PORT), groups: servers, sources: servers },
    { ...tcp('Nomad API', NOMAD.httpsPort), groups: groupsWhere(spec, isNomadServer), sources: servers },
    ...scraperPorts(spec, vaultMetrics.port, isVaultServer),
  ];
}

const endpoints = (cluster: Cluster): Endpoint[] => apiEndpoint(VAULT, cluster, vaultServers(cluster));

export const vault: Software<'vault'> = {
  name: 'vault',
  settings: { section: vaultSection, groupFields: {}, check: checkVault, starter: VAULT_STARTER },
  roles: {
    'vault-server': {
      server: true,
      defaultCount: 3,
      defaultInstanceType: 'm5.large',
      rootSize: { default: 30, least: 15 },
    },
  },
  runsOn: isVaultServer,
  aws: {
    ports,
    listeners: (spec) => [
      { port: VAULT.httpsPort, groups: groupsWhere(spec, isVaultServer), healthPath: '/v1/sys/health' },
    ],
    resources: ({ spec }) => ({ [KEY_RESOURCE]: { kind: 'cluster-key', groups: groupsWhere(spec, isVaultServer) } }),
    needsRights: () => true,
    rights: (cluster) => [
      { Effect: 'Allow', Action: ['kms:DescribeKey', 'kms:Encrypt', 'kms:Decrypt'], Resource: [keyArn(cluster)] },
    ],
  },
  node: {
    environment: () => localEnvironment(VAULT),
    install: installVault,
    safeguards: rotateAuditLog,
    configure: configureVault,
    refresh: refreshVault,
    units: () => [unitOf(VAULT)],
  },
  bootstrap: bootstrapVault,
  awaitHealthy: awaitVault,
  monitoring: vaultMonitoring,
  access: {
    endpoints,
    tunnel: tunnelTo(VAULT),
    roles: vaultRoleAccess,
    handover,
    credentials: (cluster, secrets, { [ROOT_TOKEN]: token }) => ({
      env: {
        ...Object.fromEntries(endpoints(cluster).map(({ url }) => [VAULT.variables.address, url])),
        ...(token !== undefined && { [VAULT.variables.token]: token }),
      },
      files: { [VAULT.variables.ca]: { name: 'ca.pem', content: secrets.caCertificate } },
    }),
  },
  release: { defaultVersion: '2.0.1', requested: (spec) => spec.vault.version },
  tls: {
    request: (cluster, node) => ({
      keyPath: tlsFiles(VAULT).key_file,
      owner: VAULT.user,
      names: [SHARED_NAME, peerName(node), ...addressesOf(cluster, node, true)],
    }),
    install: (_cluster, _node, secrets, certificate) => [
      ...certificateFiles(VAULT, secrets.caCertificate, certificate),
      START,
    ],
  },
  dependents: nomadAgents,
  changes: { ...vaultRules, check: (applied, wanted) => checkServersStay(VAULT, isVaultServer, applied, wanted) },
  rounds: vaultRounds,
  metrics: vaultMetrics,
  snapshots: vaultSnapshots,
  rotation: { renew: (session) => ensureOwnToken(session).then(() => replaceTokens(session)), revision: 1 },
};
