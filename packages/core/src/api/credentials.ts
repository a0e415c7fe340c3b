import type { Aws } from '../aws/services.ts';
import { certificatesIn } from '../model/fields/network.ts';
import type { Runtime } from '../runtime.ts';
import { softwareIn } from '../software/registry.ts';
import { s3BackupFiles } from '../state/backups/files.ts';
import { ownerOf } from '../state/cluster-data.ts';
import { stepFunctionsExecutions } from '../state/executions.ts';
import { openStore } from '../state/open-store.ts';
import { deriveSecrets } from '../state/secrets/derive.ts';
import { parameterSecrets } from '../state/secrets/secret-store.ts';
import { s3Transfers } from '../state/transfers.ts';
import type { ApiRequest, CaView } from './contract.ts';
import { exportBackup } from './exporting.ts';
import { loadCluster } from './load-cluster.ts';
import { operatorCredentials } from './operator-credentials.ts';
import { Refusal } from './problems.ts';
import { showRelease } from './release-files.ts';
import { flagIn, nameIn, type Api } from './request.ts';
import { showRole, showRoleTokens } from './role-credentials.ts';
import { scraperCredentials } from './scraper-credentials.ts';

type CredentialsAws = Aws<'dynamodb' | 's3' | 'presigningS3' | 'kms' | 'sfn' | 'ssm'>;

/** Serves all that needs a cluster's secrets. The routes belong to different callers' policies. */
export function credentialsApi(runtime: Runtime, aws: CredentialsAws): Api<'credentials'> {
  const { settings, clock } = runtime;
  const store = openStore(runtime, aws);
  const secrets = parameterSecrets(aws, settings);
  const executions = stepFunctionsExecutions(aws.sfn, settings.workflows);
  const deps = { settings, clock, store, executions, transfers: s3Transfers(aws.presigningS3, settings) };

  async function open(request: ApiRequest) {
    const { record, cluster } = await loadCluster({ store, settings }, nameIn(request));
    const root = await secrets.get(ownerOf(settings, record));
    const software = softwareIn(cluster.spec);
    if (!root || (software.length > 0 && cluster.members.length === 0)) {
      const hint = 'Wait for its apply to end, or apply it again.';
      throw new Refusal(409, 'CLUSTER_NOT_READY', `Cluster ${record.name} has no credentials yet.`, hint);
    }
    const derived = deriveSecrets(root, undefined, record);
    return { record, cluster, root, software, derived, caCertificate: derived.caCertificate };
  }

  const credentialsOf = async ({ record, cluster, derived }: Awaited<ReturnType<typeof open>>) =>
    operatorCredentials(cluster, derived, await secrets.issued(ownerOf(settings, record)));

  return {
    async 'GET /v1/credentials/{name}'(request) {
      if (flagIn(request, 'joining')) {
        const hint = 'Use POST /v1/credentials/{name}/joining, or upgrade the CLI. That needs the Joining policy.';
        throw new Refusal(400, 'BAD_REQUEST', "This route does not give the CA's key.", hint);
      }
      return { status: 200, body: await credentialsOf(await open(request)) };
    },

    async 'POST /v1/credentials/{name}/export'(request) {
      const backupFiles = s3BackupFiles(aws.presigningS3, settings);
      return {
        status: 200,
        body: await exportBackup({ store, settings, secrets, kms: aws.kms, backupFiles }, request),
      };
    },

    async 'POST /v1/credentials/{name}/joining'(request) {
      const { record, cluster, root, software, derived } = await open(request);
      const issued = await secrets.issued(ownerOf(settings, record));
      const files = software.flatMap((one) =>
        Object.entries(one.joining?.secretsForGuests(cluster.spec, derived, root.authority, issued) ?? {}),
      );
      if (files.length > 0) return { status: 200, body: { env: {}, files: Object.fromEntries(files) } };
      const message = `Cluster ${record.name} has founded no Consul or Nomad that others could join.`;
      throw new Refusal(
        422,
        'NOTHING_TO_JOIN',
        message,
        'Ask for the secrets of the cluster that has the first servers.',
      );
    },

    'POST /v1/credentials/{name}/release/files': async (request) => ({
      status: 200,
      body: await showRelease({ ...deps, secrets }, request),
    }),

    async 'GET /v1/metrics-credentials/{name}'(request) {
      const { cluster, derived } = await open(request);
      return { status: 200, body: scraperCredentials(cluster, derived) };
    },

    async 'GET /v1/clusters/{name}/ca'(request) {
      const opened = await open(request);
      // A federated cluster's servers have their certificates from the primary's CA.
      const { files } = await credentialsOf(opened);
      const ofApis = opened.software.flatMap(
        ({ access: { tunnel } }) => (tunnel && files[tunnel.variables.ca]?.content) ?? [],
      );
      const all = [opened.caCertificate, ...ofApis].flatMap(certificatesIn);
      return { status: 200, body: { certificate: `${[...new Set(all)].join('\n')}\n` } satisfies CaView };
    },

    'GET /v1/credentials/{name}/roles/{role}': async (request) => ({
      status: 200,
      body: await showRole(deps, await open(request), request),
    }),
    'GET /v1/credentials/{name}/roles/{role}/tokens/{id}': async (request) => ({
      status: 200,
      body: await showRoleTokens(deps, await open(request), request),
    }),
  };
}
