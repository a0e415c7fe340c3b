import * as z from 'zod';
import { ServerApi } from '../hashicorp/api.ts';
import * as tokens from '../hashicorp/role-tokens.ts';
import { serversOf } from '../hashicorp/servers.ts';
import type { Request } from '../kit/http.ts';
import type { DeclaredRole, HeldToken, RoleAccess } from '../kit/role-access.ts';
import { NOMAD } from './agent.ts';
import { methodStubs, ruleStubs, SIGNED_IN, signInChanges } from './sign-in.ts';

const named = z.object({ Name: z.string(), Description: z.string().default('') });
const policyStubs = tokens.listOrNull(named);
const roleStubs = tokens.listOrNull(named.extend({ ID: z.string() }));
const tokenStub = z.object({
  AccessorID: z.string(),
  Name: z.string(),
  Roles: tokens.listOrNull(z.object({ ID: z.string() })).default([]),
  ExpirationTime: z.string().nullish(),
});

const listing = (kind: string): Request => ({ what: `list its ${kind}`, path: `/v1/acl/${kind}` });

function roleChanges(
  roles: readonly DeclaredRole[],
  policies: z.output<typeof policyStubs>,
  present: z.output<typeof roleStubs>,
): Request[] {
  const isDropped = ({ Name, Description }: z.output<typeof named>): boolean =>
    Description === tokens.ROLE_MARK && !roles.some(({ name }) => tokens.ROLE_PREFIX + name === Name);
  return [
    ...present.filter(isDropped).map(({ ID }) => tokens.removal('role', ID)),
    ...policies.filter(isDropped).map(({ Name }) => tokens.removal('policy', Name)),
    ...roles.flatMap(({ name, policy }): Request[] => {
      const body = { Name: tokens.ROLE_PREFIX + name, Description: tokens.ROLE_MARK };
      const id = present.find(({ Name }) => Name === body.Name)?.ID;
      return [
        {
          what: `take the policy in access.roles.${name}.nomad`,
          method: 'POST',
          path: `/v1/acl/policy/${body.Name}`,
          body: { ...body, Rules: policy },
        },
        {
          what: `write the role ${name}`,
          method: 'POST',
          path: id ? `/v1/acl/role/${id}` : '/v1/acl/role',
          body: { ...body, ID: id, Policies: [{ Name: body.Name }] },
        },
      ];
    }),
  ];
}

/** The token of a sign-in is listed with only the ids of its roles. */
function held(token: z.output<typeof tokenStub>, known: z.output<typeof roleStubs>): HeldToken[] {
  const { AccessorID: accessor, Name, Roles, ExpirationTime: expiresAt } = token;
  if (!Name.startsWith(SIGNED_IN) || !expiresAt) return tokens.tokenNamed(Name, accessor, expiresAt);
  const roles = known
    .filter(({ ID }) => Roles.some((link) => link.ID === ID))
    .map((role) => role.Name.replace(tokens.ROLE_PREFIX, ''));
  return [
    { accessor, id: tokens.signInId(accessor), roles, holder: Name.slice(SIGNED_IN.length), source: 'oidc', expiresAt },
  ];
}

/** Tokens get an ACL role, to which they link by id. A link to a policy goes by name, and would revive with it. */
export const nomadRoleAccess: RoleAccess = {
  policyOf: (role) => role.nomad,
  ownsAcls: (spec) => tokens.ownsAcls(NOMAD, spec),
  signsIn: true,

  async declare(session, roles, signIn) {
    const api = new ServerApi(session, NOMAD);
    const [policies, present, methods, rules] = await api.sendWithRetry(
      'list roles',
      ['policies', 'roles', 'auth-methods', 'binding-rules'].map(listing),
    );
    await tokens.writeAcls(api, 'write roles', [
      ...roleChanges(roles, api.read(policies, policyStubs), api.read(present, roleStubs)),
      ...signInChanges(signIn, api.read(methods, methodStubs), api.read(rules, ruleStubs)),
    ]);
  },

  issue: (session, order) =>
    tokens.createToken(NOMAD, session, order, {
      Name: tokens.tokenName(order),
      Type: 'client',
      // Federated regions take only a global token.
      Global: true,
      Roles: [{ Name: tokens.ROLE_PREFIX + order.role }],
    }),

  async list(session) {
    const api = new ServerApi(session, NOMAD);
    const [listed, roles] = await api.sendWithRetry('list tokens', ['tokens', 'roles'].map(listing));
    const known = api.read(roles, roleStubs);
    return api.read(listed, tokens.listOrNull(tokenStub)).flatMap((token) => held(token, known));
  },

  revoke: (session, accessors) => tokens.revokeTokens(NOMAD, session, accessors),
  environment: (cluster, token) => ({
    ...tokens.roleEnvironment(NOMAD, cluster, serversOf(NOMAD, cluster), token),
    NOMAD_REGION: cluster.spec.nomad.region,
  }),
};
