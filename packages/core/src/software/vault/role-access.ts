import * as z from 'zod';
import * as tokens from '../hashicorp/role-tokens.ts';
import { countWhere } from '../kit/groups.ts';
import { succeeded, type Answer, type Request } from '../kit/http.ts';
import type { DeclaredRole, HeldToken, RoleAccess } from '../kit/role-access.ts';
import type { Session } from '../kit/session.ts';
import { read, refusal, VaultApi } from './api.ts';
import { isVaultServer, VAULT, vaultServers } from './settings.ts';
import { remove, SIGN_IN_PATH, signInChanges } from './sign-in.ts';

const keys = z.object({ data: z.object({ keys: z.array(z.string()) }) });
const mounts = z.object({ data: z.record(z.string(), z.unknown()) });
const created = z.object({ auth: z.object({ client_token: z.string().min(1) }) });
const lookedUp = z.object({
  data: z.object({
    accessor: z.string(),
    path: z.string(),
    meta: z.record(z.string(), z.string()).nullish(),
    expire_time: z.string().nullish(),
  }),
});

type Ask = (label: string, requests: readonly Request[]) => Promise<Answer[]>;

function asker(session: Session): Ask {
  const api = new VaultApi(session);
  return (label, requests) => session.poll(label, 120, () => api.ask(tokens.labelFor(label, requests), requests));
}

const list = (path: string): Request => ({ what: `list ${path}`, path: `/v1/${path}?list=true` });
/** Vault answers 404 for an empty list. */
const keysIn = (answer: Answer | undefined): string[] => (answer?.status === 404 ? [] : read(answer, keys).data.keys);

const byAccessor = (verb: 'lookup' | 'revoke', accessor: string): Request => ({
  what: `${verb} the token ${tokens.signInId(accessor)}`,
  method: 'POST',
  path: `/v1/auth/token/${verb}-accessor`,
  body: { accessor },
});
const hasExpired = ({ output }: Answer): boolean => /invalid accessor|bad token/.test(output);

function roleChanges(roles: readonly DeclaredRole[], policies: readonly string[]): Request[] {
  const dropped = policies.filter(
    (one) => one.startsWith(tokens.ROLE_PREFIX) && !roles.some(({ name }) => tokens.ROLE_PREFIX + name === one),
  );
  return [
    ...dropped.flatMap((name) => [remove(`auth/token/roles/${name}`), remove(`sys/policies/acl/${name}`)]),
    ...roles.flatMap(({ name, policy, seconds }): Request[] => [
      {
        what: `take the policy in access.roles.${name}.vault`,
        method: 'PUT',
        path: `/v1/sys/policies/acl/${tokens.ROLE_PREFIX}${name}`,
        body: { policy },
      },
      {
        what: `write the role ${name}`,
        method: 'POST',
        path: `/v1/auth/token/roles/${tokens.ROLE_PREFIX}${name}`,
        body: {
          allowed_policies: [tokens.ROLE_PREFIX + name],
          orphan: true,
          renewable: false,
          token_explicit_max_ttl: seconds,
          token_type: 'service',
        },
      },
    ]),
  ];
}

/** The path that made a token says whose it is, since anyone who may create a token chooses its metadata. */
function held({ accessor, path, meta, expire_time: expiresAt }: z.output<typeof lookedUp>['data']): HeldToken[] {
  if (!expiresAt) return [];
  const token = { accessor, id: tokens.signInId(accessor), holder: meta?.['holder'] ?? '', expiresAt };
  if (path.startsWith(`${SIGN_IN_PATH}/`)) return [{ ...token, roles: [meta?.['role'] ?? ''], source: 'oidc' }];
  const [, role] = path.split(`auth/token/create/${tokens.ROLE_PREFIX}`);
  return role ? [{ ...token, id: meta?.['id'] ?? token.id, roles: [role], source: 'aws' }] : [];
}

/** Vault lists nothing but accessors, those of jobs too, so each has to be looked up. `last` is set if there are more. */
async function pageAfter(ask: Ask, after: string): Promise<{ found: HeldToken[]; last?: string }> {
  const [listed] = await ask('list tokens', [list('auth/token/accessors')]);
  const left = keysIn(listed)
    .filter((accessor) => accessor > after)
    .sort();
  const page = left.slice(0, 500);
  const answers = await ask(
    'look up tokens',
    page.map((accessor) => byAccessor('lookup', accessor)),
  );
  const found = answers.flatMap((one) => (!succeeded(one) && hasExpired(one) ? [] : held(read(one, lookedUp).data)));
  return { found, last: left.length > page.length ? page.at(-1) : undefined };
}

export const vaultRoleAccess: RoleAccess = {
  policyOf: (role) => role.vault,
  ownsAcls: (spec) => countWhere(spec, isVaultServer) > 0,
  signsIn: true,

  async declare(session, roles, signIn) {
    const ask = asker(session);
    const [policies, methods, signInRoles] = await ask('list roles', [
      list('sys/policies/acl'),
      { what: 'list sys/auth', path: '/v1/sys/auth' },
      list(`${SIGN_IN_PATH}/role`),
    ]);
    const isEnabled = `${tokens.SIGN_IN_METHOD}/` in read(methods, mounts).data;
    const answers = await ask('write roles', [
      ...roleChanges(roles, keysIn(policies)),
      ...signInChanges(signIn, isEnabled ? keysIn(signInRoles) : undefined),
    ]);
    const refused = answers.find((answer) => !succeeded(answer) && !answer.output.includes('already in use'));
    if (refused) throw refusal(refused);
  },

  async issue(session, { id, role, holder, seconds }) {
    const [answer] = await asker(session)('issue a token', [
      {
        what: `issue a token of the role ${role}`,
        method: 'POST',
        path: `/v1/auth/token/create/${tokens.ROLE_PREFIX}${role}`,
        body: { display_name: holder, meta: { id, holder }, ttl: `${seconds}s` },
      },
    ]);
    return read(answer, created).auth.client_token;
  },

  async list(session) {
    const ask = asker(session);
    const found: HeldToken[] = [];
    for (let after: string | undefined = ''; after !== undefined;) {
      const from: string = after;
      const page = await session.once(`tokens after ${from && tokens.signInId(from)}`, () => pageAfter(ask, from));
      found.push(...page.found);
      after = page.last;
    }
    return found;
  },

  async revoke(session, accessors) {
    const requests = accessors.map((accessor) => byAccessor('revoke', accessor));
    const refused = (await asker(session)('revoke tokens', requests)).find(
      (one) => !succeeded(one) && !hasExpired(one),
    );
    if (refused) throw refusal(refused);
  },

  environment: (cluster, token) => tokens.roleEnvironment(VAULT, cluster, vaultServers(cluster), token),
};
