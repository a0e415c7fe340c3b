import * as z from 'zod';
import { membersWhere } from '../kit/groups.ts';
import type { Session } from '../kit/session.ts';
import { callersIn, isAbsent, RancherApi } from './api.ts';
import { ensureCluster } from './clusters.ts';
import { applyChart } from './helm.ts';
import { joinNodes } from './join.ts';
import { startK3s } from './k3s.ts';
import { keepAccess } from './kubeconfig.ts';
import { awaitCluster } from './machines.ts';
import { keepOperatorToken } from './operator-token.ts';
import { reconcileClusters } from './reconcile.ts';
import { recoverK3s } from './recovery.ts';
import { replicateAddons } from './replicas.ts';
import { POOL_ROLES, poolIn } from './roles.ts';
import { awaitServer, storeSecrets } from './server.ts';
import { downstreamsOf, rancherSettings, type Downstream } from './settings.ts';
import { adminPassword, setUpServer, signIn, tokenIn } from './sign-in.ts';

// The bootstrap runs through SSM in this order, and can be repeated from any point.
// 1. k3s starts. A server with no data joins one that has some, and founds a cluster only if none does.
// 2. The certificate and the first password are stored as Secrets, and the chart is applied.
// 3. Drover waits for the Helm job, Rancher, its webhook, the Cluster API controllers and /rancherversion.
// 4. The stored token is kept if it works. Otherwise Drover logs in, makes one and stores it.
// 5. Drover's other tokens are deleted, and the server URL and the admin's password are set.

const ownsServer = (session: Session): boolean => !rancherSettings(session.spec).url;

/** A cluster that is added to a live file gets its nodes over several rounds, and cannot start before the last role. */
const completeClusters = (session: Session): Downstream[] =>
  downstreamsOf(session.spec).filter(({ name }) =>
    POOL_ROLES.every((role) => membersWhere(session, poolIn(name, role)).length > 0),
  );

/** A cluster whose etcd has lost its quorum takes no new node, so the operation leaves it alone. */
function isStranded(session: Session, name: string): boolean {
  const isEtcd = poolIn(name, 'k8s-etcd');
  const dead = (session.absent ?? []).filter(({ spec, standing }) => isEtcd(spec) && standing === 'dead');
  return (
    dead.length > 0 && dead.length >= membersWhere(session, isEtcd).filter((node) => !isAbsent(session, node)).length
  );
}

const hasConverged = async (session: Session): Promise<boolean> =>
  (await session.recall('converged', z.string())) === session.operationId;

/** The clusters that have been ready, and so may hold data. */
export const servedClusters = async (session: Session): Promise<string[]> =>
  (await session.recall('served', z.array(z.string()))) ?? [];

/** Takes the running servers to a Rancher that answers, and signs in. */
export async function startRancher(session: Session): Promise<RancherApi> {
  if (ownsServer(session)) {
    // A password that Rancher would refuse fails now, and not after the install.
    adminPassword(session);
    const anonymous = new RancherApi(session);
    await recoverK3s(session);
    await startK3s(session);
    await storeSecrets(anonymous);
    await applyChart(anonymous);
    if (!tokenIn(await session.issued()))
      await session.report('Waiting for Rancher, whose first start takes several minutes');
    await awaitServer(anonymous);
    await replicateAddons(anonymous);
  }
  const api = await signIn(session);
  if (ownsServer(session)) await setUpServer(api);
  await keepOperatorToken(api);
  return api;
}

/** Takes the cluster from running servers to registered nodes. It is safe to repeat from any point. */
export async function converge(session: Session): Promise<void> {
  if (callersIn(session).length === 0) return;
  await session.record('unsettled', true);
  const api = await startRancher(session);
  const clusters = completeClusters(session);
  await reconcileClusters(
    api,
    clusters.map(({ name }) => name),
  );
  for (const downstream of clusters) {
    const id = await ensureCluster(api, downstream);
    if (!isStranded(session, downstream.name))
      await joinNodes(api, downstream, id, membersWhere(session, poolIn(downstream.name)));
    await keepAccess(api, downstream.name, id);
  }
  await session.record('converged', session.operationId);
}

export async function awaitRancher(session: Session): Promise<void> {
  const { readOnly } = session;
  // What a failed apply sent may be just what keeps Rancher or a cluster from getting ready.
  const resend = await session.once(
    'resend',
    async () =>
      !readOnly && (await session.recall('unsettled', z.boolean())) === true && !(await hasConverged(session)),
  );
  if (resend) await converge(session);
  if (ownsServer(session)) await awaitServer(new RancherApi(session));
  // Without a bootstrap before it, the stored token may have expired.
  const stored = ownsServer(session) && (readOnly || (await hasConverged(session)));
  const api = stored ? new RancherApi(session, tokenIn(await session.issued())?.token) : await signIn(session);
  for (const { name } of completeClusters(session).filter(({ name }) => !isStranded(session, name))) {
    await awaitCluster(api, name);
    if (!readOnly) await session.record('served', [...new Set([...(await servedClusters(session)), name])]);
  }
  if (!readOnly) await session.record('unsettled', false);
}

/** Applies the settings after a change that touched no node, and so ran no bootstrap. */
export async function applySettings(session: Session): Promise<void> {
  if (await session.once('converged', () => hasConverged(session))) return;
  await converge(session);
  await awaitRancher(session);
}
