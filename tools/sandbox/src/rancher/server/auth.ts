import { json, type Answer } from '../http.ts';
import { ageOf } from '../kube.ts';
import { inputOf, listing, refusal, type Call, type Routes, type UserCall } from './norman.ts';
import { randomText, type Rancher, type Token, type User } from './objects.ts';

const MINUTE = 60_000;
const SESSION_TTL = 960 * MINUTE;
const MAX_TTL = 129_600 * MINUTE;
const MIN_PASSWORD_LENGTH = 12;

async function createToken(rancher: Rancher, fields: Omit<Token, 'metadata' | 'token'>) {
  const [id, secret] = [`token-${randomText(5)}`, randomText(54)];
  const stored = { metadata: { name: id }, ...fields, token: rancher.hash(secret) };
  await rancher.tokens.ensure(stored);
  return { ...shownToken(stored), token: `${id}:${secret}` };
}

function shownToken(token: Token, caller?: Token) {
  const { metadata, description, userId, isDerived, ttl, clusterName = null } = token;
  const created = metadata.creationTimestamp;
  return {
    ...{ type: 'token', baseType: 'token', id: metadata.name, name: metadata.name, clusterId: clusterName },
    ...{ description, userId, isDerived, ttl, created, enabled: true, expired: ageOf(token) > ttl },
    // A controller fills it in after the token is made.
    expiresAt: created ? new Date(Date.parse(created) + ttl).toISOString() : '',
    current: metadata.name === caller?.metadata.name && !isDerived,
  };
}

/** A token that is scoped to a cluster is good only for paths that name that cluster. */
export async function authenticate({ rancher, headers, url }: Call): Promise<Token | undefined> {
  const [, id = '', secret = ''] = /^Bearer ([\w-]+):(\w+)$/.exec(headers.authorization ?? '') ?? [];
  const token = await rancher.tokens.get(id);
  if (token?.token !== rancher.hash(secret) || ageOf(token) > token.ttl) return undefined;
  const cluster = /^\/(?:k8s|v3)\/clusters\/([^/]+)/.exec(url.pathname)?.[1];
  return token.clusterName && token.clusterName !== cluster ? undefined : token;
}

/** Ignores the `ttl` that it is sent. */
export async function login(call: Call): Promise<Answer> {
  const { rancher } = call;
  const input = inputOf<Record<'type' | 'username' | 'password' | 'description', string>>(call);
  if (call.url.pathname.startsWith('/v1') && input.type !== 'localProvider') return refusal(422, '');
  const user = (await rancher.users.list()).find(({ username }) => username === input.username);
  if (user?.password !== rancher.hash(input.password ?? '')) return refusal(401, 'authentication failed');
  const fields = {
    userId: user.metadata.name,
    description: input.description ?? '',
    isDerived: false,
    ttl: SESSION_TTL,
  };
  const { token, id, type, baseType } = await createToken(rancher, fields);
  return json(201, { token, id, type, baseType, expiresAt: new Date(Date.now() + SESSION_TTL).toISOString() });
}

const shownUser = ({ metadata, username, mustChangePassword }: User) => ({
  type: 'user',
  id: metadata.name,
  username,
  mustChangePassword,
});

async function setPassword(call: UserCall, user: User | undefined): Promise<Answer> {
  const { rancher } = call;
  const { newPassword = '' } = inputOf<{ newPassword: string }>(call);
  if (!user) return refusal(404, 'user not found');
  if ([...newPassword].length < MIN_PASSWORD_LENGTH)
    return refusal(422, `Password must be at least ${MIN_PASSWORD_LENGTH} characters`);
  await rancher.users.patch(user.metadata.name, { password: rancher.hash(newPassword), mustChangePassword: false });
  await rancher.settings.patch('first-login', { value: 'false' });
  return json(200, shownUser({ ...user, mustChangePassword: false }));
}

async function removeToken({ rancher }: UserCall, id: string, status: number): Promise<Answer> {
  await rancher.tokens.remove(id);
  return { status, body: '' };
}

export const AUTH_ROUTES: Routes<UserCall> = {
  // Takes no filter.
  'GET /v3/tokens': async ({ rancher, caller }) =>
    listing(
      'token',
      (await rancher.tokens.list()).map((token) => shownToken(token, caller)),
    ),

  async 'GET /v3/tokens/:id'({ rancher, caller, id }) {
    const token = await rancher.tokens.get(id);
    return token ? json(200, shownToken(token, caller)) : refusal(404, `${id} not found`);
  },

  async 'POST /v3/tokens'(call) {
    const { description = '', ttl, clusterId } = inputOf<{ description: string; ttl: number; clusterId: string }>(call);
    const fields = { userId: call.caller.userId, description, isDerived: true, clusterName: clusterId };
    return json(201, await createToken(call.rancher, { ...fields, ttl: Math.min(ttl || MAX_TTL, MAX_TTL) }));
  },

  async 'DELETE /v3/tokens/:id'(call) {
    const { rancher, caller, id } = call;
    if (!(await rancher.tokens.get(id))) return refusal(404, `${id} not found`);
    if (id === caller.metadata.name && !caller.isDerived)
      return refusal(400, 'Cannot delete token for current session. Use logout instead');
    return removeToken(call, id, 204);
  },

  'POST /v1/logout': (call) => removeToken(call, call.caller.metadata.name, 200),

  async 'GET /v3/users'({ rancher, url }) {
    const wanted = url.searchParams.get('username');
    const users = (await rancher.users.list()).filter(({ username }) => username === (wanted ?? username));
    return listing('user', users.map(shownUser));
  },

  'POST /v3/users/:id setpassword': async (call) => setPassword(call, await call.rancher.users.get(call.id)),

  async 'POST /v3/users changepassword'(call) {
    const user = await call.rancher.users.get(call.caller.userId);
    const { currentPassword = '' } = inputOf<{ currentPassword: string }>(call);
    return user?.password === call.rancher.hash(currentPassword)
      ? setPassword(call, user)
      : refusal(422, 'invalid current password');
  },
};
