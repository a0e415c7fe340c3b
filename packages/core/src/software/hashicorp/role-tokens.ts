import * as z from 'zod';
import { digest } from '../../digest.ts';
import type { Cluster } from '../../model/cluster.ts';
import type { ClusterSpec } from '../../model/spec.ts';
import { countWhere } from '../kit/groups.ts';
import { succeeded, type Request } from '../kit/http.ts';
import type { HeldToken, TokenOrder } from '../kit/role-access.ts';
import type { Session } from '../kit/session.ts';
import type { Agent } from './agent.ts';
import { ServerApi } from './api.ts';
import { apiEndpoint } from './endpoints.ts';
import { remoteOf } from './joining/remote.ts';
import type { Product } from './product.ts';

/** Drover knows the ACL objects of roles by this description. It starts like no `aclMark`, whose objects others prune. */
export const ROLE_MARK = 'From access in the cluster file';
export const ROLE_PREFIX = 'drover-role-';
/** The name of the auth method in Nomad, and its path in Vault. */
export const SIGN_IN_METHOD = 'drover';

export const listOrNull = <T>(item: z.ZodType<T>): z.ZodType<T[]> =>
  z.preprocess((items) => items ?? [], z.array(item));

/** Nomad takes a name of up to 256 characters. */
export const tokenName = ({ id, role, holder }: TokenOrder): string =>
  `Drover ${role} ${id} for ${holder}`.slice(0, 256);

/** Reads a `tokenName`. Gives nothing for a token that is not of a role. */
export function tokenNamed(name: string, accessor: string, expiresAt: string | null | undefined): HeldToken[] {
  const [, role, id, holder] = /^Drover ([a-z0-9-]+) (\d+-[0-9a-f]+) for (.*)$/.exec(name) ?? [];
  return role && id && holder && expiresAt ? [{ accessor, id, roles: [role], holder, source: 'aws', expiresAt }] : [];
}

export const signInId = (accessor: string): string => digest(accessor).slice(0, 12);

export const ownsAcls = (agent: Agent, spec: ClusterSpec): boolean =>
  countWhere(spec, agent.isServer) > 0 && !remoteOf(agent, spec);

export const roleEnvironment = (
  product: Product,
  cluster: Cluster,
  servers: Cluster['members'],
  token: string,
): Record<string, string> => ({
  ...Object.fromEntries(apiEndpoint(product, cluster, servers).map(({ url }) => [product.variables.address, url])),
  [product.variables.token]: token,
});

/** The label follows the requests, so that a resumed step never takes the answers to others for theirs. */
export const labelFor = (label: string, requests: readonly Request[]): string =>
  `${label} ${digest(requests.map(({ what, path }) => [what, path])).slice(0, 8)}`;

/** Makes calls that an earlier, interrupted attempt may have made already. */
export async function writeAcls(api: ServerApi, label: string, requests: readonly Request[]): Promise<void> {
  const answers = await api.sendWithRetry(labelFor(label, requests), requests);
  const refused = answers.find((answer, index) => {
    const done = requests[index]?.method === 'DELETE' ? /nonexistent|not found|cannot find/i : /already exists/;
    return !succeeded(answer) && (answer.status === 403 || !done.test(answer.output));
  });
  if (refused) throw api.refusal(refused);
}

export const removal = (kind: string, id: string): Request => ({
  what: `delete the ${kind} ${id}`,
  method: 'DELETE',
  path: `/v1/acl/${kind}/${id}`,
});

export const revokeTokens = (agent: Agent, session: Session, accessors: readonly string[]): Promise<void> =>
  writeAcls(
    new ServerApi(session, agent),
    'revoke tokens',
    accessors.map((accessor) => removal('token', accessor)),
  );

export async function createToken(agent: Agent, session: Session, order: TokenOrder, body: object): Promise<string> {
  const api = new ServerApi(session, agent);
  const [answer] = await api.sendWithRetry('issue a token', [
    {
      what: `issue a token of the role ${order.role}`,
      method: 'PUT',
      path: '/v1/acl/token',
      body: { ...body, ExpirationTTL: `${order.seconds}s` },
    },
  ]);
  return api.read(answer, z.object({ SecretID: z.string().min(1) })).SecretID;
}
