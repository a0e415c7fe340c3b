import type { Action } from '../../model/actions.ts';
import type { Gate, Stage } from '../../model/boot-stages.ts';
import type { Cluster, Member } from '../../model/cluster.ts';
import type { NodeRecord, VolumeRecord } from '../../model/records.ts';
import { SOFTWARE, softwareOn } from '../../software/registry.ts';
import { mountActions } from './mounts.ts';
import type { Answer } from './round-trip.ts';
import { safeguardsOf } from './safeguards.ts';

/** Long enough for a full package upgrade and its reboot, or for a build in runcmd. */
const STAGE_SECONDS = 30 * 60;

/** Nothing for a node that has no user-data to take turns with. */
function bootActions(node: Member, turn: { open?: Gate; await: Stage }): Action[] {
  if (node.spec.cloudInit === 'none') return [];
  const wait: Action = { do: 'await-stage', stage: turn.await, seconds: STAGE_SECONDS };
  return turn.open ? [{ do: 'open-gate', gate: turn.open }, wait] : [wait];
}

/** Lets user-data run endcmd, and waits for its end. */
export const lastBootActions = (node: Member): Action[] => bootActions(node, { open: 'joined', await: 'done' });

/** With nothing of the user's left that could need the cluster, boot can end in the round trip that starts the roles. */
export const endsBootAtStart = ({ spec: { cloudInit } }: Member): boolean =>
  cloudInit !== 'none' &&
  [cloudInit.services, cloudInit.userServices, cloudInit.endcmd].every(({ length }) => length === 0);

/** The device names of each volume that Drover leaves blank. `find-disk` links them to the disks. */
function blankDisks(node: Member, volumes: readonly VolumeRecord[]): [string, string][] {
  const inOrder = volumes.toSorted((a, b) => a.ordinal - b.ordinal);
  return Object.entries(node.spec.volumes)
    .filter(([, { attach, mount }]) => attach && mount === undefined)
    .map(([name]) => [
      `DROVER_VOLUME_${name.toUpperCase().replaceAll('-', '_')}`,
      inOrder.flatMap((volume) => (volume.name === name ? [volume.device] : [])).join(' '),
    ]);
}

/** The content of node.env. */
export function nodeEnvironment(
  cluster: Cluster,
  node: Member,
  volumes: readonly VolumeRecord[],
): Record<string, string> {
  const ofSoftware = softwareOn(node.spec, cluster.spec).flatMap((software) =>
    Object.entries(software.node.environment(cluster, node)),
  );
  return {
    DROVER_CLUSTER: cluster.name,
    DROVER_GROUP: node.group,
    DROVER_NODE: node.name,
    DROVER_INDEX: String(node.index),
    DROVER_IP: node.privateIp,
    DROVER_ZONE: node.zone,
    ...Object.fromEntries([...blankDisks(node, volumes), ...ofSoftware]),
  };
}

/** From the end of package installation to the end of runcmd, in the order that the design promises. */
export function enrollActions(
  cluster: Cluster,
  node: Member,
  record: NodeRecord,
  volumes: readonly VolumeRecord[],
): Action[] {
  const software = softwareOn(node.spec, cluster.spec);
  const install = software.flatMap((one) => one.node.install(cluster, node));
  const dropped = SOFTWARE.filter((one) => record.versions?.[one.name] && !software.includes(one));
  const keys = software.flatMap((one): Action[] => {
    const tls = one.tls?.request(cluster, node);
    return tls ? [{ do: 'tls-key', path: tls.keyPath, owner: tls.owner }] : [];
  });
  return [
    ...bootActions(node, { await: 'packages' }),
    // This comes before all that writes, as the disk may be full.
    ...(record.rootGrownTo ? [{ do: 'grow-root', size: record.rootGrownTo } as const] : []),
    { do: 'identity', hostname: node.name, env: nodeEnvironment(cluster, node, volumes) },
    { do: 'envelope-key' },
    // A mount may be owned by a role's user.
    ...install.filter((action) => action.do === 'user'),
    ...mountActions(cluster, node, record, volumes),
    ...bootActions(node, { open: 'volumes', await: 'files' }),
    ...dropped.flatMap(({ release }) => release?.uninstall?.() ?? []),
    ...install.filter((action) => action.do !== 'user'),
    ...safeguardsOf(cluster, node),
    ...keys,
    { do: 'start-dependents' },
    ...bootActions(node, { open: 'software', await: 'runcmd' }),
  ];
}

/** User-data runs once, so an instance on which it has failed stays failed. */
export function afterFailure(node: NodeRecord, { task, reply }: Answer): NodeRecord {
  const inUserData = task.actions[reply.results.length]?.do === 'await-stage';
  return inUserData ? { ...node, broken: 'its user-data did not finish' } : node;
}
