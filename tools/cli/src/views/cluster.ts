import { counted } from '@drover/core';
import type { ClusterView, VolumeView } from '@drover/core/contract';
import type { Target } from '../context.ts';
import { commandLine } from '../shell.ts';
import { table } from './table.ts';

export const volumesOf = (cluster: ClusterView): (VolumeView & { node?: string })[] => [
  ...cluster.nodes.flatMap((node) => node.volumes.map((volume) => ({ ...volume, node: node.name }))),
  ...cluster.volumes,
];

function headline({ name, state, nodes, versions }: ClusterView): string {
  const software = Object.entries(versions).map(([program, version]) => `${program} ${version}`);
  return `${name} is ${state}: ${[counted(nodes.length, 'node'), ...software].join(', ')}.`;
}

function health({ health, paused }: ClusterView): string[] {
  const problems = health?.problems.map(({ node, reason }) => (node ? `${node}: ${reason}` : reason)) ?? [];
  const lines = [...problems, ...(health?.advice ?? []), ...(paused ? ['Automatic repair is paused.'] : [])];
  return lines.length > 0 ? [lines.join('\n')] : [];
}

function scaling({ scaling, paused }: ClusterView): string[] {
  if (!scaling) return [];
  const lines = scaling.groups.flatMap(({ name, size, min, max, backOff }) => [
    `Group ${name} has ${counted(size, 'node')}, and scales from ${min} to ${max}.`,
    ...(backOff
      ? [`Scaling ${name} has failed, and backs off until ${backOff.until.replace(/\.\d+/, '')}. ${backOff.reason}`]
      : []),
  ]);
  return [[...lines, ...(paused ? ['Autoscaling is paused.'] : scaling.notes)].join('\n')];
}

function reboots({ name, nodes }: ClusterView, target: Target): string[] {
  const due = nodes.flatMap((node) => (node.needsReboot ? node.name : []));
  if (due.length === 0) return [];
  return [
    `Updates wait for a reboot on ${due.join(', ')}.\nTo reboot in rounds: ${commandLine(target, 'patch', name)}`,
  ];
}

function endpoints(cluster: ClusterView, target: Target): string[] {
  if (cluster.endpoints.length === 0) return [];
  const rows = cluster.endpoints.map(({ name, url, ui, access }) => [name, url, ui, access]);
  const hasRoles = cluster.nodes.some(({ roles }) => roles.length > 0);
  return [
    table(['ENDPOINT', 'API', 'UI', 'ACCESS'], rows),
    ...(hasRoles ? [`For tokens and the CA: eval "$(${commandLine(target, 'credentials', cluster.name)})"`] : []),
  ];
}

function nodes(cluster: ClusterView): string[] {
  const headings = ['NODE', 'STATE', 'HEALTH', 'SEEN', 'ROLES', 'INSTANCE', 'TYPE', 'ZONE', 'PRIVATE IP', 'PUBLIC IP'];
  const rows = cluster.nodes.map((node) => [
    ...[
      node.name,
      node.state,
      node.health?.state,
      node.health?.seenAt?.replace(/\.\d+/, ''),
      node.roles.join(','),
      node.instanceId,
    ],
    ...[node.instanceType, node.zone, node.privateIp, node.publicIp],
  ]);
  return rows.length > 0 ? [table(headings, rows)] : [];
}

function volumes(cluster: ClusterView): string[] {
  const headings = ['VOLUME', 'NODE', 'ID', 'GiB', 'ZONE', 'ON DELETE', 'MOUNT', 'PATH'];
  const rows = volumesOf(cluster).map((volume) => [
    ...[volume.name, volume.node, volume.volumeId, volume.size],
    ...[volume.zone, volume.retain ? 'keep' : 'delete', volume.mount, volume.path],
  ]);
  return rows.length > 0 ? [table(headings, rows)] : [];
}

function lastOperation({ name, state, lastOperation: id }: ClusterView, target: Target): string[] {
  if (state === 'ready') return [];
  const more = state === 'failed' ? [] : ['--follow'];
  return [`Its last operation: ${commandLine(target, 'operations', name, id, ...more)}`];
}

export const summaryText = (cluster: ClusterView, target: Target): string =>
  [headline(cluster), ...endpoints(cluster, target)].join('\n\n');

export const statusText = (cluster: ClusterView, target: Target): string =>
  [
    headline(cluster),
    ...health(cluster),
    ...reboots(cluster, target),
    ...scaling(cluster),
    ...nodes(cluster),
    ...volumes(cluster),
    ...endpoints(cluster, target),
    ...lastOperation(cluster, target),
  ].join('\n\n');
