import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { collection, plural, type Kube, type KubeObject } from './kube.ts';
import { until } from './repeat.ts';

/** Beside the bundle, if the sandbox was given published schemas: the CRDs by name. */
const PUBLISHED = join(import.meta.dirname, 'crds.json');

export interface Definition {
  readonly apiVersion: string;
  readonly kind: string;
  readonly scope: 'Namespaced' | 'Cluster';
}

const ANYTHING = { 'x-kubernetes-preserve-unknown-fields': true };

/** The fields that these kinds have directly under `spec`. Any other is refused, even without the published schemas. */
const SPEC_FIELDS: Partial<Record<string, readonly string[]>> = {
  'clusters.provisioning.cattle.io': [
    ...['kubernetesVersion', 'rkeConfig', 'agentEnvVars', 'localClusterAuthEndpoint', 'enableNetworkPolicy'],
    ...['cloudCredentialSecretName', 'clusterAPIConfig', 'redeploySystemAgentGeneration'],
    ...['defaultClusterRoleForProjectMembers', 'defaultPodSecurityAdmissionConfigurationTemplateName'],
    ...['clusterAgent', 'fleetAgent', 'webhook'].map((part) => `${part}DeploymentCustomization`),
  ],
};

function openDefinition(name: string, { apiVersion, kind, scope }: Definition): KubeObject & { spec: object } {
  const [group, version] = apiVersion.split('/');
  const fields = SPEC_FIELDS[name]?.map((field) => [field, ANYTHING] as const);
  const properties = fields && { spec: { type: 'object', properties: Object.fromEntries(fields) } };
  const schema = { openAPIV3Schema: { type: 'object', ...ANYTHING, properties } };
  const versions = [{ name: version, served: true, storage: true, schema, subresources: { status: {} } }];
  return { metadata: { name }, spec: { group, scope, names: { kind, plural: plural(kind) }, versions } };
}

/** Installs the published CRD of each kind, or else an open one, and waits until the kinds are served. */
export async function define(kube: Kube, definitions: readonly Definition[]): Promise<void> {
  const crds = collection<KubeObject>(kube, 'apiextensions.k8s.io/v1', 'CustomResourceDefinition');
  const published = JSON.parse(existsSync(PUBLISHED) ? readFileSync(PUBLISHED, 'utf8') : '{}') as Partial<
    Record<string, KubeObject>
  >;
  for (const definition of definitions) {
    const name = `${plural(definition.kind)}.${definition.apiVersion.split('/')[0]}`;
    await crds.ensure(published[name] ?? openDefinition(name, definition));
  }
  for (const { apiVersion, kind } of definitions)
    await until(async () => (await kube('GET', `/apis/${apiVersion}/${plural(kind)}`)).status === 200);
}
