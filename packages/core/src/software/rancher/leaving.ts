import { DroverError } from '../../errors.ts';
import type { Member } from '../../model/cluster.ts';
import { membersWhere } from '../kit/groups.ts';
import type { Departure } from '../kit/rounds.ts';
import type { Session } from '../kit/session.ts';
import { callersIn, Pending } from './api.ts';
import { deleteCluster, deleteClusterOrGoOn, registeredClusters } from './clusters.ts';
import { servedClusters } from './converge.ts';
import { deleteNode, kubectl, LIST_NODES, NEVER_RESTART, STOP, unreadyAmong } from './k3s.ts';
import { observe, removeMachines } from './machines.ts';
import { isRancherServer, POOL_ROLES, poolIn } from './roles.ts';
import { downstreamsOf, rancherSettings } from './settings.ts';
import { signIn } from './sign-in.ts';
import { upgradeChart } from './upgrade.ts';

/** How long a delete waits for a Rancher that does not answer. */
const SIGN_IN_SECONDS = 30;

const ending = (departures: readonly Departure[]): Departure[] =>
  departures.filter(({ reason }) => reason !== 'restart');

const without = (members: readonly Member[], departures: readonly Departure[]): Member[] =>
  members.filter(({ name }) => !departures.some(({ node }) => node.name === name));

const serversIn = (session: Session): Member[] => callersIn(session).filter(({ spec }) => isRancherServer(spec));

const refusal = (node: Member, message: string, hint: string): DroverError =>
  new DroverError({ code: 'QUORUM_AT_RISK', node: node.name, message, hint });

async function guardServers(
  session: Session,
  departures: readonly Departure[],
  served: readonly string[],
): Promise<void> {
  const leaving = departures.filter(({ node }) => isRancherServer(node.spec));
  const staying = without(membersWhere(session, isRancherServer), leaving);
  const [[lost], [live]] = [ending(leaving), leaving.filter(({ dead }) => !dead)];
  if (lost && staying.length === 0 && served.length > 0) {
    throw refusal(
      lost.node,
      `${lost.node.name} holds all of Rancher's data, and a new server could not manage ${served.join(', ')}.`,
      lost.dead
        ? `Run \`drover restore ${session.name}\` to rebuild it from a backup.`
        : 'Raise its count to 3 and apply; then make this change.',
    );
  }
  const [witness] = await session.reachable(staying);
  if (!live || staying.length === 0) return;
  const [[nodes] = []] = witness ? await session.run('list servers', [{ node: witness, actions: [LIST_NODES] }]) : [];
  const [unready] = unreadyAmong(staying, nodes?.output ?? '');
  if (unready)
    throw refusal(
      live.node,
      `${live.node.name} cannot be spared while ${unready.name} is not ready.`,
      `Fix or replace ${unready.name} first.`,
    );
}

async function guardCluster(session: Session, name: string, departures: readonly Departure[]): Promise<void> {
  for (const role of POOL_ROLES) {
    // A dead node of another role must be replaceable: etcd still has all that it knew.
    const [last] = ending(departures).filter(
      ({ node, dead }) => poolIn(name, role)(node.spec) && (!dead || role === 'k8s-etcd'),
    );
    if (!last || without(membersWhere(session, poolIn(name, role)), ending(departures)).length > 0) continue;
    throw refusal(
      last.node,
      `${last.node.name} is the last node with the role ${role} in the cluster ${name}.`,
      last.dead
        ? `Run \`drover restore ${session.name} --part rancher.clusters.${name}\`. To start anew, take rancher.clusters.${name} and its groups out of the file and apply.`
        : 'Add nodes with that role and apply; then make this change.',
    );
  }
  const [member] = departures.filter(
    ({ node, dead, reason, mayReboot }) =>
      !dead && (reason !== 'restart' || mayReboot) && poolIn(name, 'k8s-etcd')(node.spec),
  );
  if (!member) return;
  const api = await signIn(session);
  await api.stage(
    `spare ${name}`,
    async () => {
      const { unready } = await observe(api, name);
      if (unready)
        throw new Pending(`${member.node.name} cannot be spared while the cluster ${name} is not ready: ${unready}`);
    },
    { code: 'QUORUM_AT_RISK', seconds: 120 },
  );
}

export async function guardRancher(session: Session, departures: readonly Departure[]): Promise<void> {
  const everServed = await servedClusters(session);
  const served = downstreamsOf(session.spec)
    .map(({ name }) => name)
    .filter((name) => everServed.includes(name));
  await guardServers(session, departures, served);
  for (const name of served) await guardCluster(session, name, departures);
}

async function leaveClusters(session: Session, departures: readonly Departure[]): Promise<void> {
  const all = await session.once('registered', () => registeredClusters(session));
  const names = all.filter((name) => departures.some(({ node }) => poolIn(name)(node.spec)));
  // With no node to call from, the next bootstrap clears their machines.
  if (names.length === 0 || callersIn(session).length === 0) return;
  const api = await signIn(session);
  for (const name of names) {
    if (!Object.hasOwn(rancherSettings(session.spec).clusters, name)) {
      await deleteCluster(api, name);
      await session.record(
        'served',
        (await servedClusters(session)).filter((other) => other !== name),
      );
      continue;
    }
    const nodes = departures.map(({ node }) => node).filter(({ spec }) => poolIn(name)(spec));
    const idsOf = (etcd: boolean): string[] =>
      nodes.filter(({ spec }) => spec.roles.includes('k8s-etcd') === etcd).map(({ instanceId }) => instanceId);
    await removeMachines(api, name, idsOf(false));
    for (const id of idsOf(true)) await removeMachines(api, name, [id]);
  }
}

/** A server leaves etcd while it still runs, because one of two members could not remove the other alone. */
async function leaveK3s(session: Session, node: Member, peer: Member): Promise<void> {
  const drain = kubectl(['drain', node.name, '--ignore-daemonsets', '--delete-emptydir-data', '--timeout=300s'], {
    seconds: 330,
    mayFail: true,
  });
  await session.once(
    `hold ${node.name}`,
    async () => void (await session.run(`hold ${node.name}`, [{ node, actions: NEVER_RESTART }])),
  );
  await session.once(
    `drain ${node.name}`,
    async () => void (await session.run(`drain ${node.name}`, [{ node: peer, actions: [drain, deleteNode(node)] }])),
  );
  await session.run(`stop ${node.name}`, [{ node, actions: [STOP] }]);
}

export async function leaveRancher(session: Session, all: readonly Departure[]): Promise<void> {
  const live = all.filter(({ node, dead }) => !dead && isRancherServer(node.spec)).map(({ node }) => node);
  await session.once('chart', async () => {
    const [server] = await session.reachable(live);
    if (server) await upgradeChart(session, server);
  });
  const departures = ending(all);
  await leaveClusters(session, departures);
  const [peer] = await session.reachable(without(serversIn(session), departures));
  for (const { node } of departures.filter(({ node, dead }) => !dead && isRancherServer(node.spec))) {
    if (peer) await session.once(`leave ${node.name}`, () => leaveK3s(session, node, peer));
  }
}

export async function forgetServers(session: Session, departures: readonly Departure[]): Promise<void> {
  const actions = departures.filter(({ node }) => isRancherServer(node.spec)).map(({ node }) => deleteNode(node));
  const [node] = actions.length > 0 ? await session.reachable(serversIn(session)) : [];
  if (node) await session.run('forget servers', [{ node, actions }]);
}

/** Deletes the downstream clusters. If Rancher refuses to delete one, the others are still deleted. */
export async function deleteClusters(session: Session): Promise<void> {
  const names = await session.once('registered', () => registeredClusters(session));
  if (names.length === 0) return;
  const api = await signIn(session, SIGN_IN_SECONDS);
  for (const name of names) await deleteClusterOrGoOn(api, name);
}
