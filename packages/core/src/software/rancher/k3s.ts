import * as z from 'zod';
import { required } from '../../errors.ts';
import type { Action } from '../../nodes/actions.ts';
import { membersWhere } from '../agents/roles.ts';
import type { Cluster, Member, Session } from '../software.ts';
import { parsed } from './api.ts';
import { isRancherServer } from './roles.ts';

export const K3S = '/usr/local/bin/k3s';
export const K3S_UNIT = 'k3s.service';
const DATASTORE = '/var/lib/rancher/k3s/server/db/etcd';

const UNIT = `[Unit]
Description=k3s, under Rancher
Wants=network-online.target
After=network-online.target

[Service]
Type=notify
ExecStartPre=-/sbin/modprobe br_netfilter
ExecStartPre=-/sbin/modprobe overlay
ExecStart=${K3S} server
KillMode=process
Delegate=yes
LimitNOFILE=1048576
LimitNPROC=infinity
TasksMax=infinity
TimeoutStartSec=0
Restart=always
RestartSec=5s

[Install]
WantedBy=multi-user.target
`;

type Exec = Extract<Action, { do: 'exec' }>;

export const kubectl = (args: readonly string[], more: Partial<Exec> = {}): Exec => ({
  do: 'exec',
  argv: [K3S, 'kubectl', ...args],
  seconds: 120,
  ...more,
});

/** Its etcd member and its password go with it. */
export const deleteNode = ({ name }: Member): Action => kubectl(['delete', 'node', name, '--ignore-not-found']);

export const LIST_NODES = kubectl(['get', 'nodes', '-o', 'json'], { mayFail: true });

const nodeList = z.object({
  items: z.array(
    z.object({
      metadata: z.object({ name: z.string() }),
      status: z
        .object({ conditions: z.array(z.object({ type: z.string(), status: z.string() })).default([]) })
        .optional(),
    }),
  ),
});

/** Those of `servers` that the output of LIST_NODES does not show as ready. */
export function unreadyAmong(servers: readonly Member[], output: string): Member[] {
  const ready = (parsed(output, nodeList)?.items ?? [])
    .filter(({ status }) => status?.conditions.some(({ type, status }) => type === 'Ready' && status === 'True'))
    .map(({ metadata }) => metadata.name);
  return servers.filter(({ name }) => !ready.includes(name));
}

export function installK3s(cluster: Cluster, node: Member): Action[] {
  const release = required(cluster.pins.releases['rancher'], 'the pinned release of k3s');
  const { url, sha256 } = required(release.archives[node.architecture], `k3s for ${node.architecture}`);
  return [
    { do: 'release', program: 'k3s', version: sha256, url, sha256 },
    { do: 'file', path: `/etc/systemd/system/${K3S_UNIT}`, content: UNIT, mode: '0644' },
  ];
}

const START: Action = { do: 'unit', name: K3S_UNIT, state: 'started' };

/** Always on etcd, so that one server can grow to three. */
function startAnew(session: Session, node: Member, peer: Member | undefined): Action[] {
  const config = {
    token: session.secrets.uuid('rancher', 'k3s-token'),
    'node-name': node.name,
    'node-ip': node.privateIp,
    'secrets-encryption': true,
    ...(peer ? { server: `https://${peer.privateIp}:6443` } : { 'cluster-init': true }),
  };
  const onChange = { unit: K3S_UNIT, then: 'restart' } as const;
  return [
    { do: 'file', path: '/etc/rancher/k3s/config.yaml', content: JSON.stringify(config), mode: '0600', onChange },
    START,
  ];
}

/** Only the disks can tell whether there is a cluster to join: a new first server must never found a second one. */
export async function startK3s(session: Session): Promise<void> {
  const servers = membersWhere(session, isRancherServer);
  const holders = await session.once('find etcd', async () => {
    const look: Action = { do: 'exec', argv: ['test', '-d', DATASTORE], seconds: 10, mayFail: true };
    const results = await session.run(
      'find etcd',
      servers.map((node) => ({ node, actions: [look] })),
    );
    return servers.filter((_, index) => results[index]?.[0]?.status === 0).map(({ name }) => name);
  });
  const members = servers.filter(({ name }) => holders.includes(name));
  // Side by side, since none of them finishes starting without a quorum.
  await session.once('start k3s', async () => {
    await session.run(
      'start k3s',
      members.map((node) => ({ node, actions: [START] })),
    );
  });
  // In turn, since etcd takes one new member at a time.
  for (const node of servers.filter(({ name }) => !holders.includes(name))) {
    const [peer] = members;
    await session.once(`start ${node.name}`, async () => {
      await session.report(`Starting k3s on ${node.name}`);
      if (peer)
        await session.once(
          `clear ${node.name}`,
          async () => void (await session.run(`clear ${node.name}`, [{ node: peer, actions: [deleteNode(node)] }])),
        );
      await session.run(`start ${node.name}`, [{ node, actions: startAnew(session, node, peer) }]);
    });
    members.push(node);
  }
}
