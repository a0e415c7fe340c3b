import { createHash } from 'node:crypto';
import type { Request } from '../http.ts';
import type { KubeObject } from '../kube.ts';
import { CLUSTER_NAME, type Cluster, type Machine, type Report } from './objects.ts';

export const ROLES = ['etcd', 'control-plane', 'worker'] as const;
export type Role = (typeof ROLES)[number];

/** Kubernetes gives a silent node as long. */
const SILENCE_MS = 40_000;
const [NODE_NAME, LABELS, TAINTS] = ['rke.cattle.io/node-name', 'rke.cattle.io/labels', 'rke.cattle.io/taints'];

export const hasRole = ({ metadata }: Machine, role: Role): boolean =>
  metadata.labels?.[`rke.cattle.io/${role}-role`] === 'true';

export const isAlive = ({ status }: Machine): boolean => Date.now() - (status?.agent?.seenAt ?? 0) < SILENCE_MS;

export const reportOf = ({ status }: Machine): Report | undefined =>
  status?.agent && (JSON.parse(status.agent.report) as Report);

export const nodeNameOf = (machine: Machine): string =>
  machine.metadata.labels?.[NODE_NAME] ?? reportOf(machine)?.hostname ?? '';

/** The Machine for the headers that the installer sends. */
export function machineFor(cluster: Cluster, { headers }: Request): Machine {
  const header = (name: string) => String(headers[`x-cattle-${name}`] ?? '');
  const list = (name: string) => header(name).split(',').filter(Boolean);
  const given = Object.fromEntries(
    list('labels').map((label) => [label.split('=')[0] ?? '', label.split('=').slice(1).join('=')]),
  );
  const taints = list('taints').map((taint) => {
    const [, key = taint, value, effect] = /^([^=:]+)(?:=([^:]*))?:(.*)$/.exec(taint) ?? [];
    return { key, value, effect };
  });
  const roles = ROLES.filter((role) => header(`role-${role}`) === 'true');
  const clusterName = cluster.metadata.name;
  return {
    metadata: {
      name: `custom-${createHash('sha256').update(header('id')).digest('hex').slice(0, 12)}`,
      labels: {
        ...given,
        ...Object.fromEntries(roles.map((role) => [`rke.cattle.io/${role}-role`, 'true'])),
        ...(header('node-name') && { [NODE_NAME]: header('node-name') }),
        'rke.cattle.io/machine-id': header('id'),
        'rke.cattle.io/cluster-name': clusterName,
        [CLUSTER_NAME]: clusterName,
      },
      annotations: { [LABELS]: JSON.stringify(given), [TAINTS]: JSON.stringify(taints) },
    },
    spec: { clusterName },
  };
}

/** The Node that the machine's kubelet would register. */
export function nodeOf(cluster: Cluster, machine: Machine): KubeObject & Record<string, unknown> {
  const { annotations = {}, creationTimestamp } = machine.metadata;
  const roles = ROLES.filter((role) => hasRole(machine, role));
  const labels = {
    ...(JSON.parse(annotations[LABELS] ?? '{}') as Record<string, string>),
    ...Object.fromEntries(roles.map((role) => [`node-role.kubernetes.io/${role}`, 'true'])),
  };
  const taints = [
    ...(JSON.parse(annotations[TAINTS] ?? '[]') as object[]),
    ...(roles.includes('worker') ? [] : roles).map((role) => ({
      key: `node-role.kubernetes.io/${role}`,
      effect: role === 'etcd' ? 'NoExecute' : 'NoSchedule',
    })),
  ];
  return {
    apiVersion: 'v1',
    kind: 'Node',
    metadata: { name: nodeNameOf(machine), labels, creationTimestamp },
    spec: { taints },
    status: {
      conditions: [{ type: 'Ready', status: isAlive(machine) ? 'True' : 'Unknown' }],
      addresses: [{ type: 'InternalIP', address: reportOf(machine)?.ip }],
      nodeInfo: { kubeletVersion: cluster.spec?.kubernetesVersion },
    },
  };
}
