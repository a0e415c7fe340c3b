import type { Action } from '../../model/actions.ts';
import type { Cluster, Endpoint } from '../../model/cluster.ts';
import { placed } from '../../model/fields/secret-reference.ts';
import type { ClusterSpec } from '../../model/spec.ts';
import type { Credentials, OperatorAccess } from '../kit/access.ts';
import { countWhere, groupsWhere } from '../kit/groups.ts';
import type { Role, Software } from '../kit/software.ts';
import { controllerGroups, innerBlocks, machineNeeds, metadataHops, rancherResources } from './aws.ts';
import { rancherRules } from './change-rules.ts';
import { checkRancherChange, planRancher } from './changes.ts';
import { checkRancher } from './check.ts';
import { applySettings, awaitRancher, converge } from './converge.ts';
import { handover } from './handover.ts';
import { installK3s, K3S_UNIT } from './k3s.ts';
import { kubeconfigs } from './kubeconfig.ts';
import { etcdLeaders } from './leaders.ts';
import { deleteClusters, forgetServers, guardRancher, leaveRancher } from './leaving.ts';
import { AGENT_UNIT } from './machines.ts';
import { rancherMonitoring } from './monitoring.ts';
import { operatorToken } from './operator-token.ts';
import { poolPackages } from './packages.ts';
import { rancherPorts } from './ports.ts';
import { renewRancher } from './renew.ts';
import { kubernetesRights, needsKubernetesRights } from './rights.ts';
import { isPool, isRancherServer, runsRancher } from './roles.ts';
import { SERVE_NODE_CERTIFICATE } from './server.ts';
import { poolField, rancherSection, rancherSettings, serverUrl } from './settings.ts';
import { ISSUED } from './sign-in.ts';
import { rancherSnapshots } from './snapshots.ts';
import { RANCHER_STARTER } from './starter.ts';
import { FOLDER, rancherCa, TLS_CERTIFICATE, TLS_KEY, trustRancher, usesClusterCa } from './trust.ts';
import { DEFAULT_VERSION, k3sSite, SITES, UPGRADE_PATH } from './versions.ts';

const role = (server: boolean, defaultInstanceType = 'm5.large'): Role => ({
  server,
  defaultCount: 1,
  defaultInstanceType,
  rootSize: { default: 40, least: 20 },
});

/**
 * Gives Rancher a stable address: an Elastic IP for one server, a load balancer for three. `publicIp: false` keeps it
 * private.
 */
function withStableAddress(spec: ClusterSpec): ClusterSpec {
  const servers = Object.entries(spec.groups).filter(([, group]) => isRancherServer(group));
  if (servers.length === 0 || spec.loadBalancer) return spec;
  const isPrivate = servers.some(([, group]) => group.publicIp === false);
  if (countWhere(spec, isRancherServer) > 1) return { ...spec, loadBalancer: isPrivate ? 'internal' : 'public' };
  if (isPrivate) return spec;
  const fixed = servers.map(([name, group]) => [name, { ...group, elasticIp: true }] as const);
  return { ...spec, groups: { ...spec.groups, ...Object.fromEntries(fixed) } };
}

const certificateFile = (content: string): Action => ({ do: 'file', path: TLS_CERTIFICATE, content, mode: '0644' });

function endpoints({ spec }: Cluster): Endpoint[] {
  const url = serverUrl(spec);
  const { url: existing, hostedZone } = rancherSettings(spec);
  const blocks = spec.network.allowedInboundCidrs.join(', ');
  const outside = blocks && `, and from ${blocks}${hostedZone ? '' : ' once its name resolves there'}`;
  return [
    { name: 'rancher', url, ui: url, access: existing ? 'as its owner allows' : `from the cluster's nodes${outside}` },
  ];
}

const usesExistingServer = (spec: ClusterSpec): boolean => rancherSettings(spec).url !== undefined;

const credentials: OperatorAccess['credentials'] = (cluster, secrets, issued): Credentials => {
  const [token, password, ca] = [
    operatorToken(secrets, issued),
    issued[ISSUED.password],
    rancherCa(cluster.spec, secrets),
  ];
  return {
    env: {
      RANCHER_URL: serverUrl(cluster.spec),
      ...(password && { RANCHER_USERNAME: 'admin', RANCHER_PASSWORD: password }),
      ...(token && { RANCHER_TOKEN: token }),
    },
    files: ca ? { RANCHER_CACERT: { name: 'rancher-ca.pem', content: ca } } : {},
    kubeconfigs: kubeconfigs(cluster, secrets, issued),
  };
};

export const rancher: Software<'rancher'> = {
  name: 'rancher',
  settings: {
    section: rancherSection.optional().describe('Rancher, and the Kubernetes clusters under it.'),
    groupFields: { kubernetes: poolField.optional().describe('For a group with k8s roles: the node pool that it is.') },
    check: checkRancher,
    starter: RANCHER_STARTER,
    complete: withStableAddress,
    references(spec) {
      const { adminPassword, token, tls } = rancherSettings(spec);
      return [
        ...placed(['rancher', 'adminPassword'], adminPassword),
        ...placed(['rancher', 'token'], token),
        ...placed(['rancher', 'tls', 'key'], tls?.key),
      ];
    },
  },
  roles: {
    'rancher-server': role(true, 'm5.xlarge'),
    'k8s-etcd': { ...role(true), quorumOf: (group) => group.kubernetes?.cluster },
    'k8s-control-plane': role(false),
    'k8s-worker': role(false),
  },
  runsOn: runsRancher,
  aws: {
    ports: rancherPorts,
    listeners: (spec) => [{ port: 443, groups: groupsWhere(spec, isRancherServer), hairpin: true }],
    delegatedGroups: controllerGroups,
    resources: rancherResources,
    machine: machineNeeds,
    metadataHops,
    innerBlocks,
    rights: kubernetesRights,
    needsRights: needsKubernetesRights,
  },
  node: {
    environment: (cluster) => ({ RANCHER_URL: serverUrl(cluster.spec) }),
    install: (cluster, node): Action[] => [
      { do: 'directory', path: FOLDER, mode: '0755' },
      { do: 'packages', command: 'curl', apt: ['curl'], dnf: ['curl'] },
      ...(isRancherServer(node.spec) ? installK3s(cluster, node) : poolPackages(cluster.spec, node.spec)),
    ],
    configure: (cluster, node, secrets, certificate): Action[] => [
      ...trustRancher(cluster, node, secrets),
      ...(certificate ? [certificateFile(certificate)] : []),
    ],
    refresh: trustRancher,
    units: (_cluster, node) => [isRancherServer(node.spec) ? K3S_UNIT : AGENT_UNIT],
  },
  bootstrap: converge,
  awaitHealthy: awaitRancher,
  monitoring: rancherMonitoring,
  access: { endpoints, credentials, handover },
  release: {
    defaultVersion: DEFAULT_VERSION,
    requested: (spec) => rancherSettings(spec).version,
    isExternal: usesExistingServer,
    excludes: (group) => !isRancherServer(group),
    upgradePath: UPGRADE_PATH,
    site: k3sSite,
    mirrorNames: Object.keys(SITES),
  },
  tls: {
    request({ spec }, node) {
      const { hostname } = rancherSettings(spec);
      if (!hostname || !isRancherServer(node.spec) || !usesClusterCa(spec)) return undefined;
      return { keyPath: TLS_KEY, owner: 'root', names: [hostname] };
    },
    install: (_cluster, _node, _secrets, certificate) => [certificateFile(certificate), SERVE_NODE_CERTIFICATE],
  },
  changes: { ...rancherRules, check: checkRancherChange },
  rounds: {
    partOf: (group) => (isPool(group) ? `rancher.clusters.${group.kubernetes?.cluster}` : undefined),
    leaders: etcdLeaders,
    guard: guardRancher,
    leave: leaveRancher,
    forget: forgetServers,
  },
  workloads: {
    plan: planRancher,
    run: applySettings,
    stop: deleteClusters,
    reachesOutside: usesExistingServer,
  },
  snapshots: rancherSnapshots,
  rotation: {
    renew: renewRancher,
    pinsCa: (spec) =>
      usesClusterCa(spec)
        ? "Rancher's agents hold a checksum of the cluster's CA, and would lose touch with Rancher under another."
        : undefined,
    revision: 1,
  },
};
