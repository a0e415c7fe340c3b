import * as z from 'zod';
import type { Cluster, ClusterSecrets, IssuedSecrets } from '../software.ts';
import { parsed, type RancherApi } from './api.ts';
import { downstreamsOf, rancherSettings, serverUrl } from './settings.ts';
import { deleteTokens, LIST_TOKENS, newToken, renewalTime, TOKEN_TTL, tokenIn, tokensDescribed } from './sign-in.ts';
import { rancherCa } from './trust.ts';

/** Rancher's id for a cluster. On an existing Rancher also a token for that cluster alone, as the user's is not Drover's to hand out. */
const storedAccess = z.object({
  id: z.string(),
  scoped: z.object({ id: z.string(), token: z.string(), renewAt: z.number(), revision: z.number() }).optional(),
});

const keyOf = (name: string): string => `rancher/clusters/${name}`;
const accessIn = (issued: IssuedSecrets, name: string) => parsed(issued[keyOf(name)] ?? '', storedAccess);
const descriptionOf = (api: RancherApi, name: string): string => `Drover kubeconfig for ${name} (${api.session.id})`;

async function deleteScoped(api: RancherApi, name: string, keep?: string): Promise<void> {
  if (!rancherSettings(api.session.spec).url) return;
  const [listing] = await api.send([LIST_TOKENS]);
  await deleteTokens(
    api,
    tokensDescribed(api, listing, [descriptionOf(api, name)]).filter((id) => id !== keep),
  );
}

/** Stores what `drover kubeconfig` needs, so that it takes no call to a node. */
export async function keepAccess(api: RancherApi, name: string, id: string): Promise<void> {
  const { session } = api;
  const { url, tokenRevision: revision } = rancherSettings(session.spec);
  await api.stage(`access ${name}`, async () => {
    const held = accessIn(await session.issued(), name);
    let scoped = held?.id === id ? held.scoped : undefined;
    if (url && (scoped?.revision !== revision || session.now() >= scoped.renewAt)) {
      const body = { type: 'token', description: descriptionOf(api, name), clusterId: id, ttl: TOKEN_TTL };
      const [answer] = await api.send([
        { what: `create a token for ${name}`, method: 'POST', path: '/v3/tokens', body },
      ]);
      const { ttl, ...made } = api.read(answer, newToken);
      scoped = { ...made, revision, renewAt: renewalTime(session, ttl) };
    }
    if (held?.id !== id || held.scoped !== scoped)
      await session.keepIssued({ [keyOf(name)]: JSON.stringify({ id, scoped }) });
    await deleteScoped(api, name, scoped?.id);
  });
}

export function accessDueNow(spec: Cluster['spec'], issued: IssuedSecrets): IssuedSecrets {
  const entries = downstreamsOf(spec).flatMap(({ name }) => {
    const access = accessIn(issued, name);
    return access?.scoped
      ? [[keyOf(name), JSON.stringify({ ...access, scoped: { ...access.scoped, renewAt: 0 } })] as const]
      : [];
  });
  return Object.fromEntries(entries);
}

export async function renewAccess(api: RancherApi): Promise<void> {
  const issued = await api.session.issued();
  for (const { name } of downstreamsOf(api.session.spec)) {
    const id = accessIn(issued, name)?.id;
    if (id) await keepAccess(api, name, id);
  }
}

export async function forgetAccess(api: RancherApi, name: string): Promise<void> {
  await deleteScoped(api, name);
  await api.session.keepIssued({ [keyOf(name)]: undefined });
}

/** Each goes through Rancher's proxy. JSON is YAML too. */
export function kubeconfigs({ spec }: Cluster, secrets: ClusterSecrets, issued: IssuedSecrets): Record<string, string> {
  const ca = rancherCa(spec, secrets);
  const entries = downstreamsOf(spec).flatMap(({ name }) => {
    const access = accessIn(issued, name);
    const token = (access?.scoped ?? tokenIn(issued))?.token;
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
