import { X509Certificate } from 'node:crypto';
import type { Problem } from '../../errors.ts';
import { exposuresOf } from '../../model/exposures.ts';
import { isMap, quoted } from '../../model/fields/scalars.ts';
import { problem, type Findings } from '../../model/findings.ts';
import { childOf } from '../../model/paths.ts';
import type { ClusterSpec, GroupSpec } from '../../model/spec.ts';
import { suggestion } from '../../model/suggestion.ts';
import { countWhere, groupsWhere } from '../kit/groups.ts';
import { isPool, isRancherServer, POOL_ROLES, poolIn, runsRancher } from './roles.ts';
import { downstreamsOf, rancherSettings, type Downstream } from './settings.ts';
import { DEFAULT_VERSION, KNOWN_LINES, lineOf, versionProblem } from './versions.ts';

const MANAGED_VALUES = {
  hostname: 'Set rancher.hostname instead.',
  bootstrapPassword: 'Set rancher.adminPassword instead: Helm values are no place for a secret.',
  ...Object.fromEntries(
    ['tls', 'privateCA', 'agentTLSMode', 'ingress.tls', 'ingress.enabled'].map((key) => [
      key,
      'Set rancher.tls and rancher.ca instead.',
    ]),
  ),
};

const MANAGED_CONFIG =
  /^(cni|server|node-(name|ip|external-ip|label|taint)|cloud-provider-name|disable-cloud-controller)$/;
const SECRET_CONFIG = /^((agent-)?token|etcd-s3-(secret-key|session-token)|datastore-endpoint|vpn-auth)$/;
/** The kubelet refuses to start with a label of Kubernetes's own domains, but for these two. */
const RESERVED_LABEL = /^(?!(.*\.)?(node|kubelet)\.kubernetes\.io\/)(.*\.)?(kubernetes|k8s|cattle|drover)\.io\//;

function* checkOwnServer(spec: ClusterSpec, groups: readonly string[]): Findings {
  const { hostname, version, tls, ca, token, values } = rancherSettings(spec);
  const count = countWhere(spec, isRancherServer);
  if (count > 3 && count % 2 === 1)
    yield problem(['groups', ...groups.slice(0, 1), 'count'], `makes ${count} Rancher servers`, 'Use 1 or 3.');
  if (!hostname)
    yield problem(
      ['rancher', 'hostname'],
      'is needed for a rancher-server group',
      'Give a name such as rancher.example.com.',
    );
  for (const { path } of exposuresOf(spec).filter((exposure) => hostname && exposure.hostname === hostname))
    yield problem([...path, 'hostname'], "is Rancher's own name", 'Choose another name.');
  if (version && !lineOf(version))
    yield problem(
      ['rancher', 'version'],
      `${version} is not a version that Drover can install`,
      `Use a release of ${KNOWN_LINES}.`,
    );
  if (token)
    yield problem(['rancher', 'token'], 'is only for an existing Rancher', 'Remove it: Drover makes its own token.');
  if (ca && !tls) yield problem(['rancher', 'ca'], 'has no certificate to vouch for', 'Add rancher.tls, or remove it.');
  if (tls && hostname && !new X509Certificate(tls.certificate).checkHost(hostname)) {
    yield problem(
      ['rancher', 'tls', 'certificate'],
      `is not a certificate for ${hostname}`,
      "Put the server's own certificate first.",
    );
  }
  for (const [key, hint] of Object.entries(MANAGED_VALUES)) {
    if (key.split('.').reduce<unknown>(childOf, values) === undefined) continue;
    yield problem(['rancher', 'values', ...key.split('.')], 'is a value that Drover manages', hint);
  }
}

function* checkExistingServer(spec: ClusterSpec): Findings {
  const settings = rancherSettings(spec);
  if (!settings.token)
    yield problem(
      ['rancher', 'token'],
      'is needed with rancher.url',
      'Give { parameter: /its/name } or { secret: its-name }.',
    );
  const given = (['version', 'hostname', 'hostedZone', 'tls', 'adminPassword'] as const).filter((key) => settings[key]);
  for (const key of [...given, ...(Object.keys(settings.values).length > 0 ? ['values'] : [])]) {
    yield problem(['rancher', key], 'is only for a server that Drover installs', 'Remove it, or rancher.url.');
  }
}

function* checkServer(spec: ClusterSpec): Findings {
  const servers = groupsWhere(spec, isRancherServer);
  const { url } = rancherSettings(spec);
  if (url && servers.length > 0) {
    yield problem(
      ['rancher', 'url'],
      `cannot go with the rancher-server group ${servers[0]}`,
      'Remove one of the two.',
    );
  } else if (url) {
    yield* checkExistingServer(spec);
  } else if (servers.length > 0) {
    yield* checkOwnServer(spec, servers);
  } else {
    yield problem(
      ['rancher'],
      'has no server',
      'Add a group with the role rancher-server, or set rancher.url and rancher.token.',
    );
  }
  if (spec.network.proxy)
    yield problem(['network', 'proxy'], 'is not supported with Rancher', 'Give the nodes NAT or public addresses.');
}

function* checkCluster(spec: ClusterSpec, cluster: Downstream): Findings {
  const { name, distribution, kubernetesVersion, cni, config } = cluster;
  const settings = rancherSettings(spec);
  const at = (...field: string[]): string[] =>
    field.reduce<unknown>(childOf, settings.clusters[name]) === undefined
      ? ['rancher', 'clusterDefaults', ...field]
      : ['rancher', 'clusters', name, ...field];

  for (const role of POOL_ROLES.filter((role) => countWhere(spec, poolIn(name, role)) === 0)) {
    const hint = `Give that role to a group with \`kubernetes: { cluster: ${name} }\`: Rancher starts nothing without it.`;
    yield problem(['rancher', 'clusters', name], `has no node with the role ${role}`, hint);
  }
  if (distribution === 'k3s' && cni !== 'flannel')
    yield problem(at('cni'), `${cni} does not come with K3s`, 'Use flannel, or RKE2.');
  if (kubernetesVersion && !kubernetesVersion.includes(`+${distribution}`)) {
    yield problem(
      at('kubernetesVersion'),
      `${kubernetesVersion} is not a release of ${distribution}`,
      'Make it agree with `distribution`.',
    );
  }
  const fault =
    kubernetesVersion && !settings.url && versionProblem(settings.version ?? DEFAULT_VERSION, kubernetesVersion);
  if (fault) yield { path: at('kubernetesVersion'), ...fault };
  for (const [key, value] of Object.entries(config)) {
    const path = at('config', key);
    if (MANAGED_CONFIG.test(key))
      yield problem(path, 'is a setting that Drover manages', "Use the cluster's or the group's own fields.");
    else if (SECRET_CONFIG.test(key)) yield problem(path, 'holds a secret, and a cluster file is stored', 'Remove it.');
    else if ([value].flat().some((item) => isMap(item) || Array.isArray(item)))
      yield problem(path, 'is nested, and Rancher would drop it', 'Give one value or a list.');
  }
}

function* checkGroup(spec: ClusterSpec, name: string, group: GroupSpec): Findings {
  const at = (...field: string[]): string[] => ['groups', name, ...field];
  const pool = group.kubernetes;
  const known = Object.keys(rancherSettings(spec).clusters);
  if (group.roles.some((role) => (isRancherServer(group) ? role !== 'rancher-server' : !role.startsWith('k8s-')))) {
    yield problem(
      at('roles'),
      'would run Kubernetes beside other software',
      'Give rancher-server, and the k8s roles, groups of their own.',
    );
  }
  if (group.volumes.state) {
    yield problem(
      at('volumes', 'state'),
      'cannot carry etcd to a new instance',
      'Use three nodes, and name the volume otherwise.',
    );
  }
  if (!isPool(group)) return;
  if (!pool)
    yield problem(
      at('roles'),
      'needs a Kubernetes cluster to join',
      'Add `kubernetes: { cluster: NAME }` to the group.',
    );
  else if (!known.includes(pool.cluster)) {
    const hint = known.length > 0 ? suggestion(pool.cluster, known) : 'Add it under rancher.clusters.';
    yield problem(at('kubernetes', 'cluster'), `${quoted(pool.cluster)} is not one of rancher.clusters`, hint);
  }
  for (const key of Object.keys(pool?.labels ?? {}).filter((key) => RESERVED_LABEL.test(key))) {
    yield problem(at('kubernetes', 'labels', key), 'is under a reserved domain', 'Use a domain of your own, or none.');
  }
}

export function checkRancher(spec: ClusterSpec): Problem[] {
  const groups = Object.entries(spec.groups);
  const used = groups.some(([, group]) => runsRancher(group));
  // `defaults` may give the field to every group, so a file with any pool is left alone.
  const idle = groups.some(([, group]) => isPool(group)) ? [] : groups.filter(([, group]) => group.kubernetes);
  return [
    ...(used || spec.rancher ? checkServer(spec) : []),
    ...downstreamsOf(spec).flatMap((cluster) => [...checkCluster(spec, cluster)]),
    ...groups.flatMap(([name, group]) => (runsRancher(group) ? [...checkGroup(spec, name, group)] : [])),
    ...idle.map(([name]) =>
      problem(
        ['groups', name, 'kubernetes'],
        'is set, but the group has no k8s role',
        `Add one of ${POOL_ROLES.join(', ')}.`,
      ),
    ),
  ];
}
