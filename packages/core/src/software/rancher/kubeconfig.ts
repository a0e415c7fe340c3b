import * as z from 'zod';
import type { Cluster } from '../../model/cluster.ts';
import { parseJson, succeeded } from '../kit/http.ts';
import type { ClusterSecrets, IssuedSecrets } from '../kit/secrets.ts';
import { KUBERNETES_API, type RancherApi } from './api.ts';
import { deleteOwners, descriptionOf, ensureOwner, issueToken, listOwners, loginFor, ownersIn } from './owners.ts';
import { downstreamsOf, serverUrl } from './settings.ts';
import { deleteTokens, isDue, LIST_TOKENS, storedToken, tokensDescribed, toStore } from './sign-in.ts';
import { rancherCa } from './trust.ts';

/** Rancher's id for a cluster, and a token that is good for that cluster alone. One with no `user` is the admin's. */
const storedAccess = z.object({
  id: z.string(),
  scoped: storedToken.extend({ user: z.string().optional() }).optional(),
});

const keyOf = (name: string): string => `rancher/clusters/${name}`;
export const accessIn = (issued: IssuedSecrets, name: string): z.output<typeof storedAccess> | undefined =>
  parseJson(issued[keyOf(name)] ?? '', storedAccess);

/** Lists the cluster's users. It also revokes the admin's tokens for it, which release 0.1.0 made and its backups hold. */
async function findOwners(api: RancherApi, name: string): Promise<string[]> {
  const [tokens, users] = await api.send([LIST_TOKENS, listOwners(api, name)]);
  await deleteTokens(api, tokensDescribed(api, tokens, [descriptionOf(api, name)]));
  return ownersIn(api, users, name).map(({ id }) => id);
}

/** Returns the user of the stored token, unless that token is due or someone has revoked it. */
async function heldOwner(api: RancherApi, name: string, id: string): Promise<string | null> {
  const { session } = api;
  const held = accessIn(await session.issued(), name);
  const scoped = held?.id === id ? held.scoped : undefined;
  if (!scoped?.user || isDue(session, scoped)) return null;
  const path = `${KUBERNETES_API}/management.cattle.io/v3/tokens/${encodeURIComponent(scoped.id)}`;
  const [answer] = await api.send([{ what: `look for the token of ${name}`, path, discardBody: true }]);
  api.confirm(answer, 404);
  return succeeded(answer) ? scoped.user : null;
}

/** Stores a token of a new user, and returns that user. */
async function newOwner(api: RancherApi, name: string, id: string): Promise<string | null> {
  const { session } = api;
  const login = loginFor(api, id);
  const label = `owner ${name}`;
  const user = await session.once(label, () => api.until(label, () => ensureOwner(api, name, id, login)));
  const made = await issueToken(api, name, id, login);
  if (!made) {
    await session.report(`Rancher takes no local login, so ${name} has no kubeconfig from Drover`);
    await deleteOwners(api, [user]);
  }
  const scoped = made && { ...toStore(session, made), user };
  await session.keepIssued({ [keyOf(name)]: JSON.stringify({ id, scoped }) });
  return scoped?.user ?? null;
}

/** Stores what `drover kubeconfig` needs, so that it takes no call to a node. */
export async function keepAccess(api: RancherApi, name: string, id: string): Promise<void> {
  const settle = <T extends string[] | string | null>(label: string, attempt: () => Promise<T>): Promise<T> =>
    api.session.once(label, () => api.until(label, attempt));
  const before = await settle(`owners ${name}`, () => findOwners(api, name));
  const kept = await settle(`access ${name}`, async () => (await heldOwner(api, name, id)) ?? newOwner(api, name, id));
  const others = before.filter((user) => user !== kept);
  await api.stage(`earlier owners ${name}`, () => deleteOwners(api, others));
}

export async function renewAccess(api: RancherApi): Promise<void> {
  const issued = await api.session.issued();
  for (const { name } of downstreamsOf(api.session.spec)) {
    const id = accessIn(issued, name)?.id;
    if (id) await keepAccess(api, name, id);
  }
}

export async function forgetAccess(api: RancherApi, name: string): Promise<void> {
  await deleteOwners(api, await findOwners(api, name));
  await api.session.keepIssued({ [keyOf(name)]: undefined });
}

/** Every kubeconfig goes through Rancher's proxy. It is written as JSON, which is valid YAML. */
export function kubeconfigs({ spec }: Cluster, secrets: ClusterSecrets, issued: IssuedSecrets): Record<string, string> {
  const ca = rancherCa(spec, secrets);
  const entries = downstreamsOf(spec).flatMap(({ name }) => {
    const access = accessIn(issued, name);
    const token = access?.scoped?.token;
    if (!access || !token) return [];
    const cluster = {
      server: `${serverUrl(spec)}/k8s/clusters/${access.id}`,
      ...(ca && { 'certificate-authority-data': Buffer.from(ca).toString('base64') }),
    };
    const config = {
      apiVersion: 'v1',
      kind: 'Config',
      clusters: [{ name, cluster }],
      users: [{ name, user: { token } }],
      contexts: [{ name, context: { cluster: name, user: name } }],
      'current-context': name,
    };
    return [[name, JSON.stringify(config, null, 2)] as const];
  });
  return Object.fromEntries(entries);
}
