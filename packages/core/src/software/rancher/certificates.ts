import * as z from 'zod';
import { DroverError } from '../../errors.ts';
import type { Action } from '../../model/actions.ts';
import { millisecondsIn } from '../../model/fields/upkeep.ts';
import { membersWhere } from '../kit/groups.ts';
import { callersIn, Pending, type RancherApi } from './api.ts';
import { clusterObject, whyUnready } from './cluster-object.ts';
import { findCluster, getControlPlane, putCluster } from './clusters.ts';
import { K3S_UNIT, LIST_NODES, unreadyAmong } from './k3s.ts';
import { isRancherServer } from './roles.ts';
import { downstreamsOf } from './settings.ts';

/* The certificates of k3s and RKE2 last 365 days. Each renews them only if it starts within their last 120. */

const CHECK_EXPIRY: Action = {
  do: 'exec',
  argv: [
    ...['openssl', 'x509', '-noout', '-checkend', String(millisecondsIn('110d') / 1000)],
    ...['-in', '/var/lib/rancher/k3s/server/tls/client-kube-apiserver.crt'],
  ],
  seconds: 10,
  mayFail: true,
};
const ROTATE_AFTER = millisecondsIn('240d');
const ROTATED_ANNOTATION = 'drover.io/certificates-rotated';

async function requireServersReady(api: RancherApi): Promise<void> {
  const { session } = api;
  const [[nodes] = []] = await session.run('list servers', [{ node: await api.caller(), actions: [LIST_NODES] }]);
  const [unready] = unreadyAmong(membersWhere(session, isRancherServer), nodes?.output ?? '');
  if (unready)
    throw new Pending(
      `k3s is restarted for its certificates only while all servers are ready, and ${unready.name} is not.`,
    );
}

/** Restarts k3s on one server at a time. Its pods keep running. */
export async function renewServerCertificates(api: RancherApi): Promise<void> {
  const { session } = api;
  const servers = callersIn(session);
  const due = await session.once('servers due', async () => {
    const online = await session.reachable(servers);
    const results = await session.run(
      'check certificates',
      online.map((node) => ({ node, actions: [CHECK_EXPIRY] })),
    );
    const saying = (words: RegExp): string[] =>
      online.filter((_, index) => words.test(results[index]?.[0]?.output ?? '')).map(({ name }) => name);
    for (const name of saying(/^(?!Certificate will)/))
      await session.report(`Could not read when k3s's certificates on ${name} expire`);
    return saying(/^Certificate will expire/);
  });
  for (const node of servers.filter(({ name }) => due.includes(name))) {
    await api.stage(`before ${node.name}`, () => requireServersReady(api), { code: 'QUORUM_AT_RISK', seconds: 120 });
    await session.once(`restart ${node.name}`, async () => {
      await session.report(`Restarting k3s on ${node.name}, to renew its certificates`);
      await session.run(`restart ${node.name}`, [
        { node, actions: [{ do: 'unit', name: K3S_UNIT, state: 'restarted' }] },
      ]);
    });
    await api.stage(`after ${node.name}`, () => requireServersReady(api));
  }
}

const controlPlane = z.object({ status: z.object({ certificateRotationGeneration: z.number().optional() }).nullish() });

/** Has Rancher rotate the certificates if they are due, and waits for it. Returns why it cannot, or null. */
async function rotateIfDue(api: RancherApi, name: string): Promise<string | null> {
  const { session } = api;
  const found = await findCluster(api, name);
  if (!found) return null;
  const { metadata, spec } = found;
  const generation = spec.rkeConfig?.rotateCertificates?.generation ?? 0;
  const since = metadata.annotations?.[ROTATED_ANNOTATION] ?? metadata.creationTimestamp ?? '';
  if (session.now() - Date.parse(since) >= ROTATE_AFTER) {
    // A rotation that meets a dead node stalls, and keeps Rancher from removing that node.
    const unready = whyUnready(found);
    if (unready) return `The certificates of ${name} are due, and are rotated only while it is ready: ${unready}`;
    const annotations = { ...metadata.annotations, [ROTATED_ANNOTATION]: new Date(session.now()).toISOString() };
    const rkeConfig = { ...spec.rkeConfig, rotateCertificates: { generation: generation + 1 } };
    await session.report(`Rancher is rotating the certificates of ${name}`);
    const [written] = await api.send([
      putCluster(name, { ...found, metadata: { ...metadata, annotations }, spec: { ...spec, rkeConfig } }),
    ]);
    api.read(written, clusterObject);
  } else {
    if (generation === 0) return null;
    const [answer] = await api.send([getControlPlane(name)]);
    if (api.read(answer, controlPlane).status?.certificateRotationGeneration === generation) return null;
  }
  throw new Pending(`Rancher has not finished rotating the certificates of ${name}.`);
}

/** A cluster that is not ready holds up no other. */
export async function renewClusterCertificates(api: RancherApi): Promise<void> {
  const obstacles: string[] = [];
  for (const { name } of downstreamsOf(api.session.spec)) {
    const label = `certificates of ${name}`;
    const obstacle = await api.session.once(label, () => api.until(label, () => rotateIfDue(api, name)));
    if (obstacle) obstacles.push(obstacle);
  }
  const hint = 'Fix the cluster. The renewal is tried again by itself.';
  if (obstacles.length > 0) throw new DroverError({ code: 'RANCHER_NOT_READY', message: obstacles.join(' '), hint });
}
