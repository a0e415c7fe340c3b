import { json, type Answer } from '../http.ts';
import { clusterById } from './clusters.ts';
import { nodeOf } from './machines.ts';
import type { UserCall } from './norman.ts';
import { CLUSTER_NAME, type Cluster } from './objects.ts';
import { webhooks } from './rollout.ts';

const CLUSTERS = /^\/apis\/provisioning\.cattle\.io\/v1\/namespaces\/[^/]+\/clusters(\/[^/]+)?$/;
const CREATOR = 'field.cattle.io/creatorId';

const failure = (code: number, reason: string, message: string): Answer =>
  json(code, { kind: 'Status', apiVersion: 'v1', status: 'Failure', code, reason, message });

/** What rancher-webhook has against a cluster. */
function objection({ metadata, spec }: Cluster, old?: Cluster): string | undefined {
  const [creator, oldCreator] = [metadata.annotations?.[CREATOR], old?.metadata.annotations?.[CREATOR]];
  if (!/^(?!local$|c-.{5}$)[a-z0-9][-a-z0-9]{0,61}[a-z0-9]$/.test(metadata.name))
    return 'cluster name must be 2 to 63 of a-z, 0-9 and "-", and cannot be "local" nor of the form "c-xxxxx"';
  if (old && !old.spec?.rkeConfig !== !spec?.rkeConfig) return 'RKEConfig cannot be added or removed';
  return old && creator && creator !== oldCreator ? 'creatorID annotation cannot be changed' : undefined;
}

/** Passes a call on to the real apiserver, which is told to refuse unknown fields whether or not the caller asked. */
async function toLocal(call: UserCall, path: string): Promise<Answer> {
  const { rancher, method, url, headers, caller } = call;
  let { body } = call;
  if (/^P/.test(method)) url.searchParams.set('fieldValidation', 'Strict');
  if ((method === 'POST' || method === 'PUT') && CLUSTERS.test(path)) {
    if (!(await webhooks(rancher, 'Validating').get('rancher.cattle.io')))
      return failure(500, 'InternalError', 'failed calling webhook "rancher.cattle.io": no endpoints available');
    const cluster = JSON.parse(body) as Cluster;
    const reason = objection(cluster, method === 'PUT' ? await rancher.clusters.get(call.id) : undefined);
    if (reason)
      return failure(400, 'BadRequest', `admission webhook "rancher.cattle.io" denied the request: ${reason}`);
    const annotations = { ...cluster.metadata.annotations, [CREATOR]: caller.userId };
    if (method === 'POST') body = JSON.stringify({ ...cluster, metadata: { ...cluster.metadata, annotations } });
  }
  const { 'content-type': type = 'application/json', accept = '*/*' } = headers;
  // Bodies travel as text here.
  const wanted = accept.includes('protobuf') ? 'application/json' : accept;
  return rancher.kube(method, path + url.search, body, { 'content-type': type, accept: wanted });
}

/** A downstream cluster has no apiserver. This is enough of one for `kubectl get nodes`. */
async function toDownstream({ rancher, method }: UserCall, id: string, path: string): Promise<Answer> {
  const cluster = await clusterById(rancher, id);
  if (!cluster) return failure(404, 'NotFound', `clusters.management.cattle.io "${id}" not found`);
  if (!cluster.status?.ready) return failure(503, 'ServiceUnavailable', 'cluster agent disconnected');
  const machines = await rancher.machines.list(`${CLUSTER_NAME}=${cluster.metadata.name}`);
  const items = machines.filter(({ status }) => status?.nodeRef).map((machine) => nodeOf(cluster, machine));
  const resources = [{ name: 'nodes', singularName: 'node', kind: 'Node', namespaced: false, verbs: ['get', 'list'] }];
  const documents: Partial<Record<string, object>> = {
    '/version': { gitVersion: cluster.spec?.kubernetesVersion },
    '/api': { kind: 'APIVersions', versions: ['v1'] },
    '/apis': { kind: 'APIGroupList', apiVersion: 'v1', groups: [] },
    '/api/v1': { kind: 'APIResourceList', groupVersion: 'v1', resources },
    '/api/v1/nodes': { kind: 'NodeList', apiVersion: 'v1', metadata: {}, items },
    ...Object.fromEntries(items.map((node) => [`/api/v1/nodes/${node.metadata.name}`, node])),
  };
  const found = method === 'GET' ? documents[path] : undefined;
  return found
    ? json(200, found)
    : failure(404, 'NotFound', "The stand-in's downstream clusters only list their nodes.");
}

export function proxy(call: UserCall): Promise<Answer> {
  const [, id = '', path = ''] = /^\/k8s\/clusters\/([^/]*)(.*)$/.exec(call.url.pathname) ?? [];
  return id === 'local' ? toLocal(call, path) : toDownstream(call, id, path);
}
