import { createPrivateKey, X509Certificate } from 'node:crypto';
import * as z from 'zod';
import { DroverError } from '../../errors.ts';
import type { Action } from '../../model/actions.ts';
import { membersWhere } from '../kit/groups.ts';
import { parseJson } from '../kit/http.ts';
import type { Session } from '../kit/session.ts';
import { pinnedVersion } from '../kit/versions.ts';
import { isAbsent, Pending, type RancherApi } from './api.ts';
import { checkHelm, LOOK_AT_HELM } from './helm.ts';
import { apply, applyFlags, K3S, kubectl, LIST_NODES, unreadyAmong } from './k3s.ts';
import { isRancherServer } from './roles.ts';
import { runOnServer, serverLog } from './server-log.ts';
import { rancherSettings } from './settings.ts';
import { firstPassword } from './sign-in.ts';
import { rancherCa, TLS_CERTIFICATE, TLS_KEY } from './trust.ts';

const NAMESPACE = 'cattle-system';
/** Rancher refuses or loses a cluster that is created before all of these run. */
const DEPLOYMENTS = [
  'cattle-system/rancher',
  'cattle-system/rancher-webhook',
  'cattle-turtles-system/rancher-turtles-controller-manager',
  'cattle-capi-system/capi-controller-manager',
];

const secret = (name: string, type: string, data: Record<string, string>): object => ({
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: { name, namespace: NAMESPACE },
  type,
  data: Object.fromEntries(Object.entries(data).map(([key, value]) => [key, Buffer.from(value).toString('base64')])),
});

function fitsKey(certificate: string, key: string): boolean {
  try {
    return new X509Certificate(certificate).checkPrivateKey(createPrivateKey(key));
  } catch {
    return false;
  }
}

const CREATE_TLS = `create secret tls tls-rancher-ingress -n ${NAMESPACE} --cert=${TLS_CERTIFICATE} --key=${TLS_KEY} --dry-run=client -o json`;

/**
 * The Secret is made through a pipe on the node, so that the private key stays there. The ingress picks it up by
 * itself.
 */
export const SERVE_NODE_CERTIFICATE = {
  do: 'exec',
  argv: ['sh', '-c', `${K3S} kubectl ${CREATE_TLS} | ${K3S} kubectl ${applyFlags().join(' ')}`],
  seconds: 120,
} as const satisfies Action;

function applyCertificate({ spec, secrets }: Session): Action {
  const { tls } = rancherSettings(spec);
  if (!tls) return { ...SERVE_NODE_CERTIFICATE, mayFail: true };
  const key = secrets.referenced(tls.key);
  if (fitsKey(tls.certificate, key)) {
    return apply([
      secret('tls-rancher-ingress', 'kubernetes.io/tls', { 'tls.crt': tls.certificate, 'tls.key': `${key}\n` }),
    ]);
  }
  const message = 'rancher.tls.key is not the key of rancher.tls.certificate.';
  throw new DroverError({ code: 'SECRET_UNUSABLE', message, hint: 'Store the key in PEM, with no passphrase.' });
}

/** The first password is a Secret that Rancher finds, and so is in no Helm value. */
export async function storeSecrets(api: RancherApi): Promise<void> {
  const { session } = api;
  const ca = rancherCa(session.spec, session.secrets);
  const actions = [
    apply([
      { apiVersion: 'v1', kind: 'Namespace', metadata: { name: NAMESPACE } },
      secret('bootstrap-secret', 'Opaque', { bootstrapPassword: firstPassword(session.secrets) }),
      ...(ca ? [secret('tls-ca', 'Opaque', { 'cacerts.pem': ca })] : []),
    ]),
    applyCertificate(session),
  ];
  await session.once('secrets', async () => void (await runOnServer(api, "store Rancher's secrets", actions)));
}

const count = z.number().default(0);
const deploymentList = z.object({
  items: z.array(
    z.object({
      metadata: z.object({ name: z.string(), namespace: z.string(), generation: count }),
      spec: z.object({ replicas: z.number().default(1) }),
      status: z
        .object({ observedGeneration: count, replicas: count, updatedReplicas: count, availableReplicas: count })
        .prefault({}),
    }),
  ),
});

function rolledOut(output: string): string[] {
  return (parseJson(output, deploymentList)?.items ?? [])
    .filter(({ metadata, spec, status }) => {
      const updated = status.updatedReplicas >= Math.max(spec.replicas, status.replicas);
      return (
        status.observedGeneration >= metadata.generation &&
        updated &&
        status.availableReplicas >= status.updatedReplicas
      );
    })
    .map(({ metadata }) => `${metadata.namespace}/${metadata.name}`);
}

async function checkKubernetes(api: RancherApi): Promise<void> {
  const { session } = api;
  const get = (...args: string[]): Action => kubectl(['get', ...args], { mayFail: true });
  const webhooks = ['mutating', 'validating'].map((kind) => `${kind}webhookconfiguration/rancher.cattle.io`);
  const actions = [
    LIST_NODES,
    get('deployments', '-A', '-o', 'json'),
    get('namespace/fleet-default', ...webhooks, '-o', 'name'),
    ...LOOK_AT_HELM,
  ];
  const [[nodes, deployments, parts, ...helm] = []] = await session.run('look at k3s', [
    { node: await api.caller(), actions },
  ]);
  const servers = membersWhere(session, isRancherServer).filter((node) => !isAbsent(session, node));
  const [unready] = unreadyAmong(servers, nodes?.output ?? '');
  if (unready) throw new Pending(`${unready.name} is not a ready node of the k3s cluster.`);
  await checkHelm(api, helm);
  const running = rolledOut(deployments?.output ?? '');
  const missing = DEPLOYMENTS.find((name) => !running.includes(name));
  if (missing) throw new Pending(`The Deployment ${missing} has not rolled out.`);
  if (parts?.status !== 0) throw new Pending('Rancher has not set up its webhooks and the namespace fleet-default.');
}

export const VERSION_REQUEST = { what: "read Rancher's version", path: '/rancherversion' };
export const versionAnswer = z.object({ Version: z.string() });

/** `/ping` answers minutes before the rest, and the ingress may answer it itself. */
async function checkApi(api: RancherApi): Promise<void> {
  const { spec } = api.session;
  const [ping, version] = await api.send([{ what: 'ping Rancher', path: '/ping' }, VERSION_REQUEST]);
  api.confirm(ping);
  const [running, wanted] = [
    api.read(version, versionAnswer).Version.replace(/^v/, ''),
    pinnedVersion(api.session, 'rancher'),
  ];
  if (ping.output.trim() !== 'pong') throw new Pending('Something other than Rancher answers at its name.');
  const { values } = rancherSettings(spec);
  if (running !== wanted && !values['image'] && !values['rancherImageTag'])
    throw new Pending(`Rancher is at ${running}, not ${wanted}.`);
}

export async function awaitServer(api: RancherApi): Promise<void> {
  const wait = { explain: () => serverLog(api) };
  await api.stage('rolled out', () => checkKubernetes(api), wait);
  await api.stage('answering', () => checkApi(api), wait);
}
