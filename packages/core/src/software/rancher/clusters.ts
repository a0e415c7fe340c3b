import * as z from 'zod';
import { DroverError } from '../../errors.ts';
import { parseJson, type Answer, type Request } from '../kit/http.ts';
import type { Session } from '../kit/session.ts';
import { KUBERNETES_API, Pending, timeoutSeconds, type RancherApi } from './api.ts';
import {
  clusterObject,
  hasSettings,
  isCurrent,
  OWNER_LABEL,
  wantedObject,
  type ClusterObject,
} from './cluster-object.ts';
import { forgetAccess } from './kubeconfig.ts';
import { checkKeys } from './rke-config.ts';
import { VERSION_REQUEST, versionAnswer } from './server.ts';
import type { Downstream } from './settings.ts';
import { kubernetesStepProblem, lineOf, versionProblem } from './versions.ts';

const CLUSTERS = `${KUBERNETES_API}/provisioning.cattle.io/v1/namespaces/fleet-default/clusters`;
const STRICT = '?fieldValidation=Strict';

export const putCluster = (name: string, body: object): Request => ({
  what: `update the cluster ${name}`,
  method: 'PUT',
  path: `${CLUSTERS}/${name}${STRICT}`,
  body,
});

export const getCluster = (name: string): Request => ({
  what: `read the cluster ${name}`,
  path: `${CLUSTERS}/${name}`,
});

export const getControlPlane = (name: string): Request => ({
  what: `read the control plane of ${name}`,
  path: `${KUBERNETES_API}/rke.cattle.io/v1/namespaces/fleet-default/rkecontrolplanes/${name}`,
});

/** Tells Kubernetes's own answer from that of an ingress with no Rancher behind it. */
export const isGone = ({ status, output }: Answer): boolean =>
  status === 404 && parseJson(output, z.looseObject({})) !== undefined;

const clusterIn = (api: RancherApi, answer: Answer): ClusterObject | undefined =>
  isGone(answer) ? undefined : api.read(answer, clusterObject);

const isOwn = (session: Session, found: ClusterObject): boolean =>
  [session.id, session.secrets.formerId ?? session.id].includes(found.metadata.labels?.[OWNER_LABEL] ?? '');

/** Reads one of this file's clusters, if Rancher has it. */
export async function findCluster(api: RancherApi, name: string): Promise<ClusterObject | undefined> {
  const [answer] = await api.send([getCluster(name)]);
  const found = clusterIn(api, answer);
  return found && isOwn(api.session, found) ? found : undefined;
}

/** The clusters that Drover has set out to create, and not yet deleted. */
export const registeredClusters = async (session: Session): Promise<string[]> =>
  (await session.recall('clusters', z.array(z.string()))) ?? [];

function versionFor(
  { name, kubernetesVersion, distribution }: Downstream,
  rancher: string,
  found?: ClusterObject,
): string {
  const version = kubernetesVersion ?? found?.spec.kubernetesVersion ?? lineOf(rancher)?.defaults[distribution];
  // The plan compares two files, and so misses a step from the default that an earlier file left open.
  const step = kubernetesStepProblem(found?.spec.kubernetesVersion, version);
  const unsafe = step && { ...step, message: `${version} ${step.message}` };
  const fault = version
    ? version !== found?.spec.kubernetesVersion && (unsafe ?? versionProblem(rancher, version))
    : { message: `Drover knows no default version for Rancher ${rancher}`, hint: 'Set kubernetesVersion.' };
  if (version && !fault) return version;
  const { message = '', hint = '' } = fault || {};
  throw new DroverError({ code: 'KUBERNETES_VERSION_REFUSED', message: `Cluster ${name}: ${message}.`, hint });
}

async function writeCluster(
  api: RancherApi,
  downstream: Downstream,
  version: string,
  found?: ClusterObject,
): Promise<void> {
  const { name } = downstream;
  await checkKeys(api, downstream, version, found?.spec.rkeConfig?.machineGlobalConfig ?? {});
  const body = wantedObject(api.session, downstream, version, found);
  const request: Request = found
    ? putCluster(name, body)
    : { what: `create the cluster ${name}`, method: 'POST', path: CLUSTERS + STRICT, body };
  const [written] = await api.send([request]);
  api.read(written, clusterObject);
}

/** Returns Rancher's own id for the cluster. */
async function ensureOnce(api: RancherApi, downstream: Downstream): Promise<string> {
  const { session } = api;
  const { name } = downstream;
  const [answer, version] = await api.send([getCluster(name), VERSION_REQUEST]);
  const found = clusterIn(api, answer);
  if (found && !isOwn(session, found)) {
    const message = `Rancher already has a cluster named ${name}, which is not this file's.`;
    throw new DroverError({ code: 'NAME_TAKEN', message, hint: 'Choose another name under rancher.clusters.' });
  }
  if (found?.metadata.deletionTimestamp) throw new Pending(`Rancher is still deleting an earlier cluster ${name}.`);
  if (!found || !isCurrent(found, downstream))
    await writeCluster(api, downstream, versionFor(downstream, api.read(version, versionAnswer).Version, found), found);
  if (!found?.status?.clusterName) throw new Pending(`Rancher has not given the cluster ${name} an id.`);
  return found.status.clusterName;
}

export async function ensureCluster(api: RancherApi, downstream: Downstream): Promise<string> {
  const { session } = api;
  const label = `cluster ${downstream.name}`;
  return session.once(label, async () => {
    await session.record('clusters', [...new Set([...(await registeredClusters(session)), downstream.name])]);
    return api.until(label, () => ensureOnce(api, downstream));
  });
}

/** Writes a cluster again if an older Drover wrote it. One that has another file's settings is left to `apply`. */
export const refreshCluster = (api: RancherApi, downstream: Downstream): Promise<void> =>
  api.stage(`refresh ${downstream.name}`, async () => {
    const found = await findCluster(api, downstream.name);
    const version = found?.spec.kubernetesVersion;
    if (version && hasSettings(found, downstream) && !isCurrent(found, downstream))
      await writeCluster(api, downstream, version, found);
  });

/** A cluster of the same name that is someone else's is left alone. */
export async function deleteCluster(api: RancherApi, name: string, seconds?: number): Promise<void> {
  const { session } = api;
  const wait = { code: 'CLUSTER_NOT_REMOVED', seconds };
  const id = await session.once(`delete ${name}`, () =>
    api.until(
      `delete ${name}`,
      async () => {
        const found = await findCluster(api, name);
        if (!found) return null;
        await session.report(`Deleting the Kubernetes cluster ${name}`);
        await forgetAccess(api, name);
        const [deleted] = await api.send([
          { what: `delete the cluster ${name}`, method: 'DELETE', path: `${CLUSTERS}/${name}` },
        ]);
        api.confirm(deleted, 404);
        return found.status?.clusterName ?? '';
      },
      { ...wait, seconds: Math.min(seconds ?? 120, 120) },
    ),
  );
  if (id !== null) {
    await api.stage(
      `deleted ${name}`,
      async () => {
        const managed = id ? [{ what: `read the cluster ${id}`, path: `/v3/clusters/${encodeURIComponent(id)}` }] : [];
        const answers = await api.send([getCluster(name), ...managed]);
        // A user who is not an admin loses the right to see a cluster as it goes.
        if (!answers.every((answer) => isGone(answer) || answer.status === 403))
          throw new Pending(`Rancher has not finished deleting the cluster ${name}.`);
      },
      wait,
    );
  }
  await session.record(
    'clusters',
    (await registeredClusters(session)).filter((other) => other !== name),
  );
}

/** Removes a cluster whose instances are being terminated or are gone, whatever Rancher says. */
export async function deleteClusterOrGoOn(api: RancherApi, name: string): Promise<void> {
  const { session } = api;
  await session.once(`removed ${name}`, () =>
    deleteCluster(api, name, Math.min(600, timeoutSeconds(session))).catch((error: unknown) => {
      if (!(error instanceof DroverError)) throw error;
      return session.report(`Going on, though Rancher may still list the cluster ${name}: ${error.message}`);
    }),
  );
}
