import * as z from 'zod';
import { digest } from '../../../digest.ts';
import { DroverError } from '../../../errors.ts';
import type { Cluster } from '../../../model/cluster.ts';
import { NotYet } from '../../../model/progress.ts';
import type { ServerApi } from '../../hashicorp/api.ts';
import { membersWhere } from '../../kit/groups.ts';
import type { Answer, Request } from '../../kit/http.ts';
import { clientId } from '../health.ts';
import { observation, takeObserved, whyUnplaced, withTaskLog, type Allocation } from '../jobs/observe.ts';
import { forgetJobs, settle, stopJobs, submitJobs, type Submitted } from '../jobs/submit.ts';
import { openLedger, same, type Ledger, type Scoped } from '../ledger.ts';
import { runsPlugin } from './check.ts';
import { admitController, dismissControllers, forgetRole } from './controller-access.ts';
import { pluginJobs } from './plugin-jobs.ts';
import { CONTROLLER_ROLE } from './rights.ts';
import { pluginJobName, type EbsSettings, type PluginMode } from './settings.ts';

const DEFAULT_VERSION = 'v1.64.0';
const MODES = ['controller', 'node'] as const;

const instances = z.record(z.string(), z.object({ AllocID: z.string(), Healthy: z.boolean() })).nullish();
const clients = z.array(z.object({ ID: z.string(), SchedulingEligibility: z.string().nullish() }));
const pluginStatus = z.object({ Controllers: instances, Nodes: instances });

const roleDigest = ({ pins }: Cluster): string => digest(pins.workloadRoles?.[CONTROLLER_ROLE]);

export const jobOf = (ebs: EbsSettings, mode: PluginMode): Scoped => ({
  namespace: 'default',
  id: pluginJobName(ebs, mode),
});

export const showPlugin = (ebs: EbsSettings): Request => ({
  what: 'show the plugin',
  path: `/v1/plugin/csi/${ebs.pluginId}`,
});

export const statusIn = (api: ServerApi, shown: Answer | undefined): z.output<typeof pluginStatus> =>
  shown?.status === 404 ? {} : api.read(shown, pluginStatus);

/** Nomad's counts of healthy and expected instances drift, and 0 of 0 would pass, so each client is looked up. */
async function checkPlugin(api: ServerApi, ebs: EbsSettings, submitted: readonly Submitted[]): Promise<true | NotYet> {
  const { session } = api;
  const answers = await api.sendWithRetry('plugin health', [
    ...MODES.flatMap((mode) => observation(jobOf(ebs, mode))),
    { what: 'list its clients', path: '/v1/nodes' },
    showPlugin(ebs),
  ]);
  const observed = { controller: takeObserved(api, answers), node: takeObserved(api, answers) };
  // Nomad places nothing on a client that an operator has drained.
  const resting = api.read(answers.shift(), clients).filter((one) => one.SchedulingEligibility === 'ineligible');
  const status = statusIn(api, answers.shift());

  // An instance of the job's earlier version proves nothing about this one.
  const current = (mode: PluginMode): Allocation[] => {
    const version = submitted.find(same(jobOf(ebs, mode)))?.version ?? 0;
    return observed[mode].allocations.filter(({ JobVersion }) => JobVersion >= version);
  };
  const healthyOn = (mode: PluginMode): Set<string> => {
    const known = mode === 'node' ? status.Nodes : status.Controllers;
    const running = current(mode).filter(({ ClientStatus }) => ClientStatus === 'running');
    // An instance of the job that this one replaces proves nothing either.
    const isNew = submitted.some(same(jobOf(ebs, mode)));
    const healthy = running.filter(
      ({ ID, NodeID }) => known?.[NodeID]?.Healthy && (!isNew || known[NodeID].AllocID === ID),
    );
    return new Set(healthy.map(({ NodeID }) => NodeID));
  };
  const waitFor = (mode: PluginMode, where: string, suspect?: Allocation): NotYet => {
    const reason = whyUnplaced(observed[mode]);
    const failure = {
      code: 'CSI_PLUGIN_UNHEALTHY',
      message: `The CSI plugin ${ebs.pluginId} has no healthy ${where}${reason ? `: ${reason}` : ''}`,
      hint: 'Check that the clients can pull its image and reach the APIs of EC2 and STS, and apply again.',
    };
    return new NotYet(() => withTaskLog(api, jobOf(ebs, mode), failure, suspect), failure.message);
  };

  if (healthyOn('controller').size === 0) return waitFor('controller', 'controller', current('controller')[0]);
  const served = new Set([...healthyOn('node'), ...resting.map(({ ID }) => ID)]);
  const missing = membersWhere(session, runsPlugin(session.spec)).find(
    (node) => !served.has(clientId(session, node)) && !session.absent?.includes(node),
  );
  if (!missing) return true;
  return waitFor(
    'node',
    `instance on ${missing.name}`,
    current('node').find(({ NodeName }) => NodeName === missing.name),
  );
}

/** Returns the wait for the plugin's health, which `detach` puts off until something needs it. */
export async function startPlugin(api: ServerApi, ledger: Ledger, ebs: EbsSettings): Promise<() => Promise<void>> {
  const { session } = api;
  const noteRole = async (): Promise<void> => {
    if (!ledger.plugin || ledger.plugin.role === roleDigest(session)) return;
    ledger.plugin.role = roleDigest(session);
    await ledger.save();
  };
  const finish = (jobs: readonly Submitted[]): Promise<void> => noteRole().then(() => settle(ledger, jobs, 'done'));
  const submitted = await session.once('nomad: submit plugin', async () => {
    const defaultVersion = ledger.plugin?.defaultVersion ?? DEFAULT_VERSION;
    const role = ledger.plugin ? ledger.plugin.role : roleDigest(session);
    ledger.plugin = { id: ebs.pluginId, defaultVersion, deregisterOnDestroy: ebs.deregisterOnDestroy, role };
    await ledger.save();
    await session.once('nomad: admit controller', () =>
      admitController(api, jobOf(ebs, 'controller')).then(() => true),
    );
    const jobs = await submitJobs(api, ledger, 'plugin', pluginJobs(session, ebs, ebs.version ?? defaultVersion));
    // A controller that already has a role restarts by itself for a new external id.
    if (role) await noteRole();
    if (ebs.detach) await finish(jobs);
    return jobs;
  });
  return async () => {
    await session.once('nomad: plugin healthy', async () => {
      await session.report(`Waiting for the CSI plugin ${ebs.pluginId}`);
      try {
        await session.poll('nomad: plugin', ebs.healthTimeout, () => checkPlugin(api, ebs, submitted));
      } catch (error) {
        if (error instanceof DroverError) await settle(ledger, submitted, 'failed');
        throw error;
      }
      await finish(submitted);
      return true;
    });
  };
}

/**
 * A controller loses its rights when the roles are built after a rotation, or if it is of release 0.1. This gives it the
 * new ones before anything waits for it. Returns the wait for its health, if it had to.
 */
export async function moveControllerToRole(api: ServerApi): Promise<(() => Promise<void>) | undefined> {
  const { spec, pins, readOnly } = api.session;
  const { ebs } = spec.nomad.csi;
  if (!ebs || readOnly || !pins.workloadRoles?.[CONTROLLER_ROLE]) return undefined;
  const ledger = await openLedger(api.session);
  const isDue = ledger.plugin?.id === ebs.pluginId && ledger.plugin.role !== roleDigest(api.session);
  return isDue ? startPlugin(api, ledger, ebs) : undefined;
}

/** Stops or forgets the plugin's jobs that the file has renamed or, if it has no `ebs`, removed. */
export async function retirePluginJobs(api: ServerApi, ledger: Ledger, ebs: EbsSettings | undefined): Promise<void> {
  const wanted = ebs ? MODES.map((mode) => jobOf(ebs, mode)) : [];
  const old = ledger.jobs.filter((job) => job.role !== 'job' && !wanted.some(same(job)));
  const stop = ebs ? ebs.deregisterOnIdChange : (ledger.plugin?.deregisterOnDestroy ?? true);
  if (stop && old.length > 0) {
    await dismissControllers(
      api,
      old.filter(({ role }) => role === 'controller'),
    );
    if (!ebs) await forgetRole(api);
  }
  await (stop ? stopJobs(api, ledger, 'old plugin', old) : forgetJobs(ledger, old));
}
