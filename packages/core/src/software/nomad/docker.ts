import type { Action } from '../../model/actions.ts';
import type { Cluster, Member } from '../../model/cluster.ts';
import { mountPaths } from '../../model/spec.ts';
import { consulSettings } from '../consul/settings.ts';
import { systemdFile } from '../hashicorp/unit.ts';
import { hasRevision } from '../kit/revisions.ts';
import { BRIDGE, dockerBridge } from './bridge.ts';

export const DOCKER = 'docker.service';
export const DOCKER_DATA = '/var/lib/docker';

/**
 * Docker's settings are linked rather than written, so that a daemon.json from the image or the cluster file stays as
 * it is. A running Docker is not restarted for them, as that would stop its containers.
 */
function dockerSettings(cluster: Cluster, node: Member): Action[] {
  const path = '/etc/docker/drover.json';
  const isRevised = hasRevision(cluster, BRIDGE.name);
  const hasVolume = Object.values(node.spec.volumes).flatMap(mountPaths).includes(DOCKER_DATA);
  const content = JSON.stringify({
    ...(consulSettings(cluster.spec).dns && { dns: [node.privateIp] }),
    ...(isRevised && { bip: dockerBridge(cluster) }),
    // From version 29, Docker would keep its images in containerd's folder, on the root disk.
    ...(isRevised && hasVolume && { features: { 'containerd-snapshotter': false } }),
  });
  if (content === '{}') return [];
  return [
    { do: 'file', path, content: `${content}\n`, mode: '0644' },
    { do: 'exec', argv: ['ln', '-s', path, '/etc/docker/daemon.json'], seconds: 10, mayFail: true },
  ];
}

export const installDocker = (cluster: Cluster, node: Member): Action[] => [
  ...dockerSettings(cluster, node),
  // If a volume holds its data, Docker must not start on the root disk's empty folder.
  {
    do: 'file',
    path: `/etc/systemd/system/${DOCKER}.d/drover.conf`,
    content: systemdFile({ Unit: { RequiresMountsFor: DOCKER_DATA } }),
    mode: '0644',
  },
  // Debian 13 has the client in a package of its own.
  { do: 'packages', command: 'dockerd', apt: ['docker.io', 'docker-cli|docker.io'], dnf: ['docker'] },
];
