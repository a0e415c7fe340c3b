import * as z from 'zod';
import { DroverError, required } from '../../errors.ts';
import { parseJson, type Answer, type Request } from '../kit/http.ts';
import type { ClusterSecrets, IssuedSecrets } from '../kit/secrets.ts';
import type { Session } from '../kit/session.ts';
import { Pending, RancherApi } from './api.ts';
import { rancherSettings, serverUrl } from './settings.ts';

const DAY = 24 * 60 * 60 * 1000;
/** This is Rancher's default limit on a token's lifetime. Rancher silently shortens a longer one. */
export const TOKEN_TTL = 90 * DAY;
/** Rancher shows a token's secret only once, so one whose answer was lost can be known only by these words. */
const DESCRIPTION = { token: 'Drover', login: 'Drover login' };

export const ISSUED = { token: 'rancher/token', operatorToken: 'rancher/operator-token', password: 'rancher/password' };

export const storedToken = z.object({
  id: z.string(),
  token: z.string(),
  renewAt: z.number(),
  revision: z.number(),
  generation: z.number().optional(),
});
type StoredToken = z.output<typeof storedToken>;

export const newToken = z.object({ id: z.string(), token: z.string().min(1), ttl: z.number().nullish() });
export const tokenList = z.object({ data: z.array(z.object({ id: z.string(), description: z.string().nullish() })) });

export const LIST_TOKENS: Request = { what: 'list the API tokens', path: '/v3/tokens?limit=-1' };

/** A token is due at half of its lifetime, which leaves more than the 30 days between two renewals. */
export const toStore = (session: Session, { id, token, ttl }: z.output<typeof newToken>): StoredToken => ({
  id,
  token,
  renewAt: session.now() + (ttl || TOKEN_TTL) / 2,
  revision: rancherSettings(session.spec).tokenRevision,
  generation: session.secrets.generation,
});

/** A rotation ends a token's generation, so whichever operation comes next replaces it: also a restore. */
export const isDue = (session: Session, { renewAt, revision, generation = 0 }: StoredToken): boolean =>
  session.now() >= renewAt ||
  revision !== rancherSettings(session.spec).tokenRevision ||
  generation !== (session.secrets.generation ?? 0);

export const tokenIn = (issued: IssuedSecrets, name = ISSUED.token): StoredToken | undefined =>
  parseJson(issued[name] ?? '', storedToken);

/** Both passwords are derived from the cluster's seed, which is stored before any machine exists. */
const derivedPassword = (secrets: ClusterSecrets): string =>
  secrets.at(secrets.generation).uuid('rancher', 'admin-password');
export const firstPassword = (secrets: ClusterSecrets): string => secrets.uuid('rancher', 'first-password');

export function adminPassword({ spec, secrets }: Session): string {
  const reference = rancherSettings(spec).adminPassword;
  const password = reference ? secrets.referenced(reference) : derivedPassword(secrets);
  if ([...password].length >= 12 && !/\p{Cc}/u.test(password)) return password;
  const message = 'rancher.adminPassword must be one line of at least 12 characters.';
  throw new DroverError({ code: 'SECRET_UNUSABLE', message, hint: 'Store such a password, and apply again.' });
}

export const loginRequest = (username: string, password: string): Request => ({
  what: `log in as ${username}`,
  method: 'POST',
  path: '/v1-public/login',
  body: { type: 'localProvider', username, password, description: DESCRIPTION.login },
});

/** Tries each password that an interrupted run may have left in force. */
async function logIn(api: RancherApi, passwords: readonly string[]): Promise<{ password: string; token: string }> {
  api.token = undefined;
  const answers = await api.send(passwords.map((password) => loginRequest('admin', password)));
  const index = answers.findIndex(({ status }) => status !== 401);
  const [answer, password] = [answers[index], passwords[index]];
  if (answer && password) return { password, token: api.read(answer, newToken).token };
  throw new Pending(
    'Rancher takes no admin password that Drover knows. If it was changed, give it as rancher.adminPassword.',
  );
}

async function stillWorks(api: RancherApi, token: string): Promise<boolean> {
  api.token = token;
  const [answer] = await api.send([{ ...LIST_TOKENS, what: 'try the stored token' }]);
  if (answer.status === 401) return false;
  api.read(answer, tokenList);
  return true;
}

/** Creates a token of the admin, and returns it in the form in which it is stored. */
export async function createToken(api: RancherApi, description: string): Promise<string> {
  const body = { type: 'token', description, ttl: TOKEN_TTL };
  const [answer] = await api.send([{ what: 'create an API token', method: 'POST', path: '/v3/tokens', body }]);
  return JSON.stringify(toStore(api.session, api.read(answer, newToken)));
}

/** Returns once a working token is stored. */
async function ensureToken(api: RancherApi, wantedPassword: () => string[]): Promise<void> {
  const { session } = api;
  const issued = await session.issued();
  const held = tokenIn(issued);
  let password = issued[ISSUED.password];
  if (held && (await stillWorks(api, held.token))) {
    if (!isDue(session, held)) return;
  } else {
    const known = [
      ...wantedPassword(),
      password ?? [],
      derivedPassword(session.secrets),
      firstPassword(session.secrets),
    ];
    ({ password, token: api.token } = await logIn(api, [...new Set(known.flat())]));
  }
  await session.keepIssued({ [ISSUED.token]: await createToken(api, DESCRIPTION.token), [ISSUED.password]: password });
}

export const tokensDescribed = (api: RancherApi, listing: Answer, descriptions: readonly string[]): string[] =>
  api
    .read(listing, tokenList)
    .data.flatMap(({ id, description }) => (descriptions.includes(description ?? '') ? [id] : []));

export async function deleteTokens(api: RancherApi, ids: readonly string[]): Promise<void> {
  const requests = ids.map((id): Request => ({
    what: 'delete a stray token',
    method: 'DELETE',
    path: `/v3/tokens/${encodeURIComponent(id)}`,
  }));
  for (const answer of await api.send(requests)) api.confirm(answer, 404);
}

/** Gives the API with a working token, which is then the only one that Drover holds for itself. */
export async function signIn(session: Session, seconds?: number): Promise<RancherApi> {
  const { token: theirs, adminPassword: reference } = rancherSettings(session.spec);
  if (theirs) return new RancherApi(session, session.secrets.referenced(theirs));
  const api = new RancherApi(session);
  await api.stage('token', () => ensureToken(api, () => (reference ? [adminPassword(session)] : [])), { seconds });
  const { id, token } = required(tokenIn(await session.issued()), 'the stored token');
  api.token = token;
  await api.stage(
    'stray tokens',
    async () => {
      const [listing] = await api.send([LIST_TOKENS]);
      await deleteTokens(
        api,
        tokensDescribed(api, listing, Object.values(DESCRIPTION)).filter((other) => other !== id),
      );
    },
    { seconds },
  );
  return api;
}

/** Sets the server's URL, and the admin's password unless Drover has already set this one. */
export async function setUpServer(api: RancherApi): Promise<void> {
  const { session } = api;
  await api.stage('settings', async () => {
    const [url, password] = [serverUrl(session.spec), adminPassword(session)];
    const [setting, users] = await api.send([
      { what: 'read the server URL', path: '/v3/settings/server-url' },
      { what: 'find the admin', path: '/v3/users?username=admin' },
    ]);
    const [admin] = api.read(users, z.object({ data: z.array(z.object({ id: z.string() })) })).data;
    if (!admin) throw new Pending('Rancher has no user named admin.');
    const changes: Request[] = [];
    if (api.read(setting, z.object({ value: z.string().nullish() })).value !== url) {
      changes.push({
        what: 'set the server URL',
        method: 'PUT',
        path: '/v3/settings/server-url',
        body: { value: url },
      });
    }
    const stale = (await session.issued())[ISSUED.password] !== password;
    if (stale) {
      const path = `/v3/users/${encodeURIComponent(admin.id)}?action=setpassword`;
      changes.push({
        what: "set the admin's password",
        method: 'POST',
        path,
        body: { newPassword: password },
        discardBody: true,
      });
    }
    for (const answer of await api.send(changes))
      api.confirm({ ...answer, output: answer.output.replaceAll(password, '…') });
    if (stale) await session.keepIssued({ [ISSUED.password]: password });
  });
}
