import { required } from '../errors.ts';
import type { Cluster } from '../model/cluster.ts';
import type { ClusterRecord } from '../model/records.ts';
import { tunnelDocumentName, type Settings } from '../settings.ts';
import type { Credentials } from '../software/kit/access.ts';
import { softwareOfRole } from '../software/with-roles.ts';
import { issuedTokens } from '../state/issued-tokens.ts';
import { currentState, type StateDeps } from '../state/liveness.ts';
import type { RootSecrets } from '../state/secrets/secret-store.ts';
import type { Transfers } from '../state/transfers.ts';
import type { ApiRequest, RoleTokens, RoleView } from './contract.ts';
import { Refusal } from './problems.ts';
import { roleIn } from './roles.ts';

/** How long new tokens wait to be fetched. */
const PICK_UP_MS = 10 * 60_000;

interface RoleDeps extends StateDeps {
  readonly settings: Settings;
  readonly transfers: Transfers;
}

interface Opened {
  readonly record: ClusterRecord;
  readonly cluster: Cluster;
  readonly root: RootSecrets;
  readonly caCertificate: string;
}

export async function showRole(deps: RoleDeps, opened: Opened, request: ApiRequest): Promise<RoleView> {
  const { record, cluster, caCertificate } = opened;
  const { name: role, maxLifetime, spec } = await roleIn(deps.store, record, request);
  const reached = softwareOfRole(spec, role).map(({ software }) => software.access);
  const servers = cluster.members.filter(({ spec: group }) =>
    reached.some(({ tunnel }) => tunnel && group.roles.includes(tunnel.role)),
  );
  return {
    name: record.name,
    role,
    maxLifetime,
    endpoints: reached.flatMap((one) => one.endpoints(cluster)),
    nodes: servers.map(({ name, instanceId, spec: { roles } }) => ({ name, instanceId, roles })),
    caCertificate,
    sessionDocument: tunnelDocumentName(deps.settings.stack),
  };
}

/** Everyone with the role's grant may call this, and readers see the ids, so only who asked for the tokens gets them. */
export async function showRoleTokens(deps: RoleDeps, opened: Opened, request: ApiRequest): Promise<RoleTokens> {
  const { record, cluster, root, caCertificate } = opened;
  const { id = '', role } = request.path;
  const stored = /^[\w-]{1,80}$/.test(id) ? (await deps.store.operation(record.name, id))?.data : undefined;
  const work = stored?.options?.tokens;
  const isStale = deps.clock.now() - Date.parse(stored?.endedAt ?? '') > PICK_UP_MS;
  if (!stored || work?.action !== 'issue' || work.role !== role || stored.caller !== request.caller || isStale) {
    const message = 'No tokens of this role wait for you under this id.';
    throw new Refusal(404, 'OPERATION_NOT_FOUND', message, 'Ask for new ones, and fetch them within ten minutes.');
  }
  const { state, failure } = await currentState(deps, stored);
  // The end of a server's log is for those who may read the cluster.
  if (state !== 'succeeded') return { id, state, failure: failure && { ...failure, log: undefined } };

  const tokens = issuedTokens(deps.transfers, root.replyKey, id);
  const env: Record<string, string> = {};
  const files: Record<string, Credentials['files'][string]> = {};
  for (const { software, roles } of softwareOfRole(await deps.store.spec(stored.specHash), role)) {
    Object.assign(env, roles.environment(cluster, await tokens.get(software.name)));
    const { ca } = required(software.access.tunnel, `the API of ${software.name}`).variables;
    files[ca] = { name: 'ca.pem', content: caCertificate };
  }
  const expiresAt = new Date(Date.parse(stored.startedAt) + work.seconds * 1000).toISOString();
  return { id, state, expiresAt, credentials: { env, files } };
}
