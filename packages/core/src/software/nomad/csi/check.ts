import type { Problem } from '../../../errors.ts';
import type { ClusterSpec } from '../../../model/spec.ts';
import { countWhere, groupsWhere, hasServerRole, type GroupTest } from '../../kit/groups.ts';
import { isNomadClient } from '../roles.ts';
import { datacenterOf } from '../settings.ts';
import { pluginJobName, type CsiVolume } from './settings.ts';

const SIZES: Record<CsiVolume['type'], readonly [number, number]> = {
  gp3: [1, 65_536],
  gp2: [1, 16_384],
  io1: [4, 16_384],
  io2: [4, 65_536],
  st1: [125, 16_384],
  sc1: [125, 16_384],
  standard: [1, 1024],
};

export const runsPlugin =
  (spec: ClusterSpec): GroupTest =>
  (group) => {
    const ebs = spec.nomad.csi.ebs;
    return !!ebs && isNomadClient(group) && (ebs.datacenters?.includes(datacenterOf(spec, group)) ?? true);
  };

export function checkEbs(spec: ClusterSpec): Problem[] {
  const { csi, namespaces } = spec.nomad;
  if (!csi.ebs) return [];
  const problems: Problem[] = [];
  const add = (path: string[], message: string, hint: string): number =>
    problems.push({ path: ['nomad', 'csi', 'ebs', ...path], message, hint });

  if (countWhere(spec, isNomadClient) === 0) {
    add([], 'has no client to run on', 'Add a group with the role nomad-client and at least one node.');
  } else if (countWhere(spec, runsPlugin(spec)) === 0) {
    add(['datacenters'], 'names no datacenter that has a client', "Name a client group's datacenter, or leave it out.");
  }
  for (const name of csi.ebs.allowOnServers
    ? []
    : groupsWhere(spec, (one) => hasServerRole(one) && runsPlugin(spec)(one))) {
    add(
      ['datacenters'],
      `covers the servers of the group ${name}. The plugin needs privileged containers, so any job there could read their management tokens`,
      `Give ${name} a \`datacenter\` of its own and list only the others here, or set \`allowOnServers: true\` if you trust every job.`,
    );
  }
  if (spec.nomad.join && csi.ebs.pluginId === 'aws-ebs') {
    const message = "must be this cluster's own in a joined Nomad, as each plugin can use only its cluster's volumes";
    add(['pluginId'], message, `Set it, for example to aws-ebs-${spec.name}.`);
  }
  if (pluginJobName(csi.ebs, 'controller') === pluginJobName(csi.ebs, 'node')) {
    add(['node', 'jobName'], "is also the name of the controller's job", 'Give the two jobs different names.');
  }
  for (const [name, { type, size, iops, throughput, namespace }] of Object.entries(csi.ebs.volumes)) {
    const [least, most] = SIZES[type];
    if (size < least || size > most) {
      add(['volumes', name, 'size'], `is not a size that ${type} has`, `Give ${least} to ${most} GiB.`);
    }
    if (type.startsWith('io') && iops === undefined) {
      add(['volumes', name, 'type'], `${type} needs provisioned IOPS`, 'Set `iops`, or use gp3.');
    }
    if (iops !== undefined && type !== 'gp3' && !type.startsWith('io')) {
      add(['volumes', name, 'iops'], `cannot be set for ${type}`, 'Remove it, or use gp3, io1 or io2.');
    }
    if (throughput !== undefined && type !== 'gp3') {
      add(['volumes', name, 'throughput'], `cannot be set for ${type}`, 'Remove it, or use gp3.');
    }
    if (namespace !== 'default' && !Object.hasOwn(namespaces, namespace)) {
      add(['volumes', name, 'namespace'], `"${namespace}" is not declared`, 'Add it to nomad.namespaces.');
    }
  }
  return problems;
}
