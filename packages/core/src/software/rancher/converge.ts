import * as z from 'zod';
import { membersWhere } from '../agents/roles.ts';
import type { Session } from '../software.ts';
import { callersIn, RancherApi } from './api.ts';
import { ensureCluster } from './clusters.ts';
import { joinNodes } from './join.ts';
import { startK3s } from './k3s.ts';
import { keepAccess } from './kubeconfig.ts';
import { awaitCluster } from './machines.ts';
import { POOL_ROLES, poolIn } from './roles.ts';
import { awaitServer, installChart } from './server.ts';
import { downstreamsOf, rancherSettings, type Downstream } from './settings.ts';
import { adminPassword, setUpServer, signIn, tokenIn } from './sign-in.ts';

const ownsServer = (session: Session): boolean => !rancherSettings(session.spec).url;

/** A cluster that is added to a live file gets its nodes over several rounds, and cannot start before the last role. */
const completeClusters = (session: Session): Downstream[] =>
  downstreamsOf(session.spec).filter(({ name }) =>
    POOL_ROLES.every((role) => membersWhere(session, poolIn(name, role)).length > 0),
  );

/** The clusters that have been ready, and so may hold data. */
export const servedClusters = async (session: Session): Promise<string[]> =>
  (await session.recall('served', z.array(z.string()))) ?? [];

/** From running servers to registered nodes. Safe to repeat from any point. */
export async function converge(session: Session): Promise<void> {
  if (callersIn(session).length === 0) return;
  if (ownsServer(session)) {
    // A password that Rancher would refuse fails now, and not after the install.
    adminPassword(session);
    const anonymous = new RancherApi(session);
    await startK3s(session);
    await installChart(anonymous);
    if (!tokenIn(await session.issued()))
      await session.report('Waiting for Rancher, whose first start takes several minutes');
    await awaitServer(anonymous);
  }
  const api = await signIn(session);
  if (ownsServer(session)) await setUpServer(api);
  for (const downstream of completeClusters(session)) {
    const id = await ensureCluster(api, downstream);
    await keepAccess(api, downstream.name, id);
    await joinNodes(api, downstream, id);
  }
  await session.record('converged', session.operationId);
}

export async function awaitRancher(session: Session): Promise<void> {
  const clusters = completeClusters(session).map(({ name }) => name);
  const { token } = rancherSettings(session.spec);
  if (ownsServer(session)) await awaitServer(new RancherApi(session));
  // A round that only removes nodes has no bootstrap, and the stored token may have expired.
  const converged = (await session.recall('converged', z.string())) === session.operationId;
  const api =
    converged && !token ? new RancherApi(session, tokenIn(await session.issued())?.token) : await signIn(session);
  for (const name of clusters) {
    await session.report(`Waiting for the Kubernetes cluster ${name}`);
    await awaitCluster(api, name);
    await session.record('served', [...new Set([...(await servedClusters(session)), name])]);
  }
}

/** For a change that touched no node, and so ran no bootstrap. */
export async function applySettings(session: Session): Promise<void> {
  const done = await session.once(
    'converged',
    async () => (await session.recall('converged', z.string())) === session.operationId,
  );
  if (done) return;
  await converge(session);
  await awaitRancher(session);
}
