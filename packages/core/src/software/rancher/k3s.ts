import * as z from 'zod';
import { DroverError, required } from '../../errors.ts';
import type { Action } from '../../model/actions.ts';
import type { Cluster, Member } from '../../model/cluster.ts';
import { membersWhere } from '../kit/groups.ts';
import { parseJson } from '../kit/http.ts';
import type { Session } from '../kit/session.ts';
import { callersIn } from './api.ts';
import { isRancherServer } from './roles.ts';

export const K3S = '/usr/local/bin/k3s';
export const K3S_UNIT = 'k3s.service';
export const DATABASE = '/var/lib/rancher/k3s/server/db';
const LEAVING = `/etc/systemd/system/${K3S_UNIT}.d/leaving.conf`;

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

/** Objects are applied server-side, so that no annotation keeps a copy of a secret. */
export const applyFlags = (validate = 'strict'): string[] => [
  'apply',
  '--server-side',
  '--force-conflicts',
  `--validate=${validate}`,
  '-f',
  '-',
];

/** To set only some fields of an object, turn off kubectl's own validation, which would ask for all the required ones. */
export const apply = (items: readonly object[], validate?: 'false'): Action =>
  kubectl(applyFlags(validate), { stdin: JSON.stringify({ apiVersion: 'v1', kind: 'List', items }), mayFail: true });

/** Deleting a node also removes its etcd member and its node password. */
export const deleteNode = ({ name }: Pick<Member, 'name'>): Exec =>
  kubectl(['delete', 'node', name, '--ignore-not-found']);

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

export const nodesIn = (output: string): string[] =>
  (parseJson(output, nodeList)?.items ?? []).map(({ metadata }) => metadata.name);

/** Lists the servers that the output of LIST_NODES does not show as ready. */
export function unreadyAmong(servers: readonly Member[], output: string): Member[] {
  const ready = (parseJson(output, nodeList)?.items ?? [])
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
    { do: 'remove', path: LEAVING },
  ];
}

export const START: Action = { do: 'unit', name: K3S_UNIT, state: 'started' };
export const STOP: Action = { do: 'unit', name: K3S_UNIT, state: 'stopped' };

/** Makes this server an etcd of one, from its own data or from a snapshot. k3s sets the data that it replaces aside. */
export const resetEtcd = (session: Session, node: Member, snapshot?: string): Action[] => [
  STOP,
  // An attempt that broke off leaves a flag with which k3s refuses a second reset.
  { do: 'remove', path: `${DATABASE}/reset-flag` },
  ...k3sSettings(session, node),
  {
    do: 'exec',
    argv: [K3S, 'server', '--cluster-reset', ...(snapshot ? [`--cluster-reset-restore-path=${snapshot}`] : [])],
    seconds: 900,
  },
  START,
];

/** k3s ends when its etcd member is removed, and joins anew if it is started again. */
export const NEVER_RESTART: readonly Action[] = [
  { do: 'file', path: LEAVING, content: '[Service]\nRestart=no\n', mode: '0644' },
  // systemd reads a changed unit before the next command.
  { do: 'exec', argv: ['true'], seconds: 10 },
];

/** k3s always runs on etcd, so that one server can grow to three. */
export function k3sSettings(session: Session, node: Member, peer?: Member): Action[] {
  const config = {
    token: session.secrets.uuid('rancher', 'k3s-token'),
    'node-name': node.name,
    'node-ip': node.privateIp,
    'secrets-encryption': true,
    ...(peer ? { server: `https://${peer.privateIp}:6443` } : { 'cluster-init': true }),
  };
  const onChange = { unit: K3S_UNIT, then: 'restart' } as const;
  // A restored etcd holds each name to the password that it first came with, and k3s would draw a new one.
  const password = `${session.secrets.uuid('rancher', 'node-password', node.name)}\n`;
  return [
    { do: 'file', path: '/etc/rancher/node/password', content: password, mode: '0600' },
    { do: 'file', path: '/etc/rancher/k3s/config.yaml', content: JSON.stringify(config), mode: '0600', onChange },
  ];
}

const noServerToJoin = ({ name }: Session, node: Member): DroverError =>
  new DroverError({
    code: 'SERVERS_UNREACHABLE',
    node: node.name,
    message: `${node.name} cannot join k3s: every server that has its data is down.`,
    hint: `Start them, or run \`drover restore ${name}\`.`,
  });

/** Only the disks can tell whether there is a cluster to join: a new first server must never found a second one. */
export async function startK3s(session: Session): Promise<void> {
  const servers = callersIn(session);
  const holders = await session.once('find etcd', async () => {
    const test = (...args: string[]): Action => ({ do: 'exec', argv: ['test', ...args], seconds: 10, mayFail: true });
    // A member that was removed has left a tombstone in its data.
    const actions = [test('-d', `${DATABASE}/etcd`), test('-e', `${DATABASE}/etcd/tombstone`)];
    const results = await session.run(
      'find etcd',
      servers.map((node) => ({ node, actions })),
    );
    const holds = results.map(([data, tombstone]) => data?.status === 0 && tombstone?.status !== 0);
    return servers.filter((_, index) => holds[index]).map(({ name }) => name);
  });
  const members = servers.filter(({ name }) => holders.includes(name));
  // These servers start in parallel, since none of them finishes starting without a quorum.
  await session.once('start k3s', async () => {
    await session.run(
      'start k3s',
      members.map((node) => ({ node, actions: [START] })),
    );
  });
  // New servers join one at a time, since etcd takes only one new member at once.
  for (const node of servers.filter(({ name }) => !holders.includes(name))) {
    const [peer] = members;
    if (!peer && servers.length < membersWhere(session, isRancherServer).length) throw noServerToJoin(session, node);
    await session.once(`start ${node.name}`, async () => {
      await session.report(`Starting k3s on ${node.name}`);
      if (peer)
        await session.once(
          `clear ${node.name}`,
          async () => void (await session.run(`clear ${node.name}`, [{ node: peer, actions: [deleteNode(node)] }])),
        );
      await session.run(`start ${node.name}`, [{ node, actions: [...k3sSettings(session, node, peer), START] }]);
    });
    members.push(node);
  }
}
