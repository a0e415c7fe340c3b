import { hash, randomUUID } from 'node:crypto';
import type { HttpRequest } from '../program.ts';
import { refuse, type Route } from './agent.ts';
import { hasExpired } from './expiry.ts';

/** Policies are not applied: a token without `root` can only look itself up. */
export interface VaultToken {
  readonly secret: string;
  readonly policies: readonly string[];
  readonly path: string;
  readonly meta?: object;
  readonly expire_time?: string;
}

export interface TokenStore {
  tokens: readonly VaultToken[];
  readonly entries: Record<string, object>;
}

interface TokenRole {
  readonly allowed_policies: string[];
  readonly token_explicit_max_ttl: number;
}

export const newToken = (fields: Omit<VaultToken, 'secret'>): VaultToken => ({
  ...fields,
  secret: `hvs.${randomUUID()}`,
});
export const rootToken = (path: string): VaultToken => newToken({ policies: ['root'], path });

const accessorOf = ({ secret }: VaultToken): string => hash('sha1', secret);
const living = ({ tokens }: TokenStore): VaultToken[] => tokens.filter(({ expire_time }) => !hasExpired(expire_time));

/** Gives the request's token, if that may make it. */
export function callerOf(store: TokenStore, { headers, url }: HttpRequest): VaultToken | undefined {
  const token = living(store).find(({ secret }) => secret === headers['x-vault-token']);
  return token?.policies.includes('root') || url.pathname.endsWith('/lookup-self') ? token : undefined;
}

export function tokenRoutes(store: TokenStore, caller: VaultToken, { body }: HttpRequest): Route[] {
  function add(token: VaultToken): object {
    store.tokens = [...store.tokens, token];
    return { auth: { client_token: token.secret, accessor: accessorOf(token) } };
  }
  function ofRole(name: string): VaultToken {
    const role =
      (store.entries[`auth/token/roles/${name}`] as TokenRole | undefined) ?? refuse(400, `unknown role ${name}`);
    const { meta, ttl } = JSON.parse(body) as { meta?: object; ttl: string };
    const expire_time = new Date(
      Date.now() + Math.min(parseInt(ttl), role.token_explicit_max_ttl) * 1000,
    ).toISOString();
    return newToken({
      policies: ['default', ...role.allowed_policies],
      path: `auth/token/create/${name}`,
      meta,
      expire_time,
    });
  }
  const named = (): VaultToken =>
    living(store).find((token) => accessorOf(token) === (JSON.parse(body) as { accessor: string }).accessor) ??
    refuse(403, 'invalid accessor');
  const shown = (token: VaultToken): object => ({ data: { ...token, secret: undefined, accessor: accessorOf(token) } });
  const revoke = (gone: VaultToken): void => void (store.tokens = store.tokens.filter((token) => token !== gone));
  return [
    ['GET /v1/auth/token/lookup-self', () => shown(caller)],
    ['GET /v1/auth/token/accessors', () => ({ data: { keys: living(store).map(accessorOf) } })],
    ['POST /v1/(auth/token/create-orphan)', (path) => add(rootToken(path))],
    ['POST /v1/auth/token/create/(.+)', (name) => add(ofRole(name))],
    ['POST /v1/auth/token/lookup-accessor', () => shown(named())],
    ['POST /v1/auth/token/revoke-accessor', () => revoke(named())],
    ['POST,PUT /v1/auth/token/revoke-self', () => revoke(caller)],
  ];
}
