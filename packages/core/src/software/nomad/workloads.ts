import { digest } from '../../digest.ts';
import { reconcileAcls } from '../consul/acls.ts';
import { usesConsul } from '../consul/roles.ts';
import { ServerApi } from '../hashicorp/api.ts';
import { remoteOf } from '../hashicorp/joining/remote.ts';
import { succeeded, type Request } from '../kit/http.ts';
import type { Session } from '../kit/session.ts';
import { NOMAD } from './agent.ts';
import { nomadInConsul } from './consul-access.ts';
import { keyRules } from './consul-keys.ts';
import { awaitReleaseBy, releaseVolumes } from './csi/claims.ts';
import { createVolumes } from './csi/create-volumes.ts';
import { moveControllerToRole, retirePluginJobs, startPlugin } from './csi/plugin.ts';
import { checkVolumesCanMove, deleteDroppedVolumes } from './csi/volumes.ts';
import { parseJobs } from './jobs/parse.ts';
import { awaitRollouts } from './jobs/rollout.ts';
import { stopJobs, submitJobs } from './jobs/submit.ts';
import { nameOf, openLedger, same, type Ledger } from './ledger.ts';
import { pendingRestore } from './restore/pending.ts';

const once = (session: Session, label: string, work: () => Promise<void>): Promise<boolean> =>
  session.once(`nomad: ${label}`, () => work().then(() => true));

/** A namespace or pool that leaves the file stays in Nomad, as it may hold users' jobs and variables. */
async function declareScopes(api: ServerApi, ledger: Ledger): Promise<void> {
  const { namespaces, nodePools } = api.session.spec.nomad;
  const requests = Object.entries({ namespace: namespaces, 'node/pool': nodePools }).flatMap(([kind, declared]) =>
    Object.entries(declared).map(([Name, { description, meta }]): Request => ({
      what: `make the ${kind.replace('/', ' ')} ${Name}`,
      method: 'POST',
      path: `/v1/${kind}/${Name}`,
      body: { Name, Description: description, Meta: meta },
    })),
  );
  // A guest shares namespaces and node pools with other clusters, and so changes none that exists.
  const lookUps = remoteOf(NOMAD, api.session.spec) ? requests.map(({ what, path }) => ({ what, path })) : [];
  const present = await api.sendWithRetry('look up', lookUps);
  const due = requests.filter((_, index) => present[index]?.status !== 200);
  const refused = (await api.sendWithRetry('declare', due)).find((answer) => !succeeded(answer));
  if (refused) throw api.refusal(refused);
  await grantKeys(api.session, ledger);
}

async function grantKeys(session: Session, ledger: Ledger): Promise<void> {
  ledger.namespaces = { ...ledger.namespaces, ...session.spec.nomad.namespaces };
  const scopes = Object.keys(ledger.namespaces).length > 0 ? digest(keyRules(session, ledger.namespaces)) : undefined;
  if (scopes === ledger.scopes) return;
  if (usesConsul(session.spec)) await reconcileAcls(session, nomadInConsul);
  ledger.scopes = scopes;
  await ledger.save();
}

/** Narrows what an earlier Drover let jobs do, and restarts none but the CSI controller. */
export async function renewWorkloads(session: Session): Promise<void> {
  const pluginHealthy = await moveControllerToRole(new ServerApi(session, NOMAD));
  await pluginHealthy?.();
  await grantKeys(session, await openLedger(session));
}

export async function runWorkloads(session: Session): Promise<void> {
  const api = new ServerApi(session, NOMAD);
  const ledger = await openLedger(session);
  const { ebs } = session.spec.nomad.csi;
  const restore = await pendingRestore(api);

  await restore?.replaceAllocations();
  await once(session, 'namespaces and pools', () => declareScopes(api, ledger));
  if (ebs) {
    await once(session, 'volumes can move', () => checkVolumesCanMove(api, ledger, ebs));
    const pluginHealthy = await startPlugin(api, ledger, ebs);
    if (!ebs.detach) await pluginHealthy();
    await once(session, 'volumes', () => createVolumes(api, ledger, ebs, pluginHealthy));
  }
  await restore?.detachVolumes();
  const submitted = await session.once('nomad: submit jobs', async () => {
    const jobs = await parseJobs(api);
    // Removed jobs stop first, because a renamed job needs the ports and volumes that it held under its old name.
    const removed = await session.once('nomad: removed jobs', async () =>
      ledger.jobs
        .filter((job) => job.role === 'job' && !jobs.some(same(job)))
        .map(({ namespace, id }) => ({ namespace, id })),
    );
    await stopJobs(api, ledger, 'removed jobs', removed);
    if (ebs && removed.length > 0) await once(session, 'claims', () => awaitReleaseBy(api, removed));
    return submitJobs(api, ledger, 'jobs', jobs);
  });
  for (const job of submitted) await session.report(`Submitted the job ${nameOf(job)}`);
  const rollouts = (): Promise<void> => awaitRollouts(api, ledger, submitted);
  await (restore ? restore.tolerate(rollouts) : rollouts());
  await deleteDroppedVolumes(api, ledger, ebs);
  await retirePluginJobs(api, ledger, ebs);
  await restore?.finish();
}

export async function stopWorkloads(session: Session): Promise<void> {
  const api = new ServerApi(session, NOMAD);
  const ledger = await openLedger(session);
  await stopJobs(
    api,
    ledger,
    'jobs',
    ledger.jobs.filter((job) => job.role === 'job'),
  );
  if (ledger.plugin) await once(session, 'release volumes', () => releaseVolumes(api));
  await retirePluginJobs(api, ledger, undefined);
}
