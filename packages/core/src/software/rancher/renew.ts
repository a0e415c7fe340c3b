import type { Session } from '../kit/session.ts';
import { renewClusterCertificates, renewServerCertificates } from './certificates.ts';
import { refreshCluster } from './clusters.ts';
import { renewAccess } from './kubeconfig.ts';
import { keepOperatorToken } from './operator-token.ts';
import { poolPackages } from './packages.ts';
import { replicateAddons } from './replicas.ts';
import { downstreamsOf, rancherSettings } from './settings.ts';
import { setUpServer, signIn } from './sign-in.ts';

async function installPackages(session: Session): Promise<void> {
  const nodes = await session.reachable(
    session.members.filter(({ standing }) => standing !== 'new' && standing !== 'dead'),
  );
  const tasks = nodes.map((node) => ({ node, actions: poolPackages(session.spec, node.spec) }));
  await session.run(
    'packages',
    tasks.filter(({ actions }) => actions.length > 0),
  );
}

/** Renews tokens and certificates. As an unchanged file starts no apply, it also mends what an older Drover set up. */
export async function renewRancher(session: Session): Promise<void> {
  const api = await signIn(session);
  if (!rancherSettings(session.spec).url) await setUpServer(api);
  await keepOperatorToken(api);
  await renewAccess(api);
  for (const downstream of downstreamsOf(session.spec)) await refreshCluster(api, downstream);
  if (!rancherSettings(session.spec).url) {
    await replicateAddons(api);
    await renewServerCertificates(api);
  }
  await renewClusterCertificates(api);
  await installPackages(session);
}
