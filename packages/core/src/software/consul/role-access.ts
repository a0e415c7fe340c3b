import * as z from 'zod';
import { ServerApi } from '../hashicorp/api.ts';
import * as tokens from '../hashicorp/role-tokens.ts';
import { serversOf } from '../hashicorp/servers.ts';
import type { Request } from '../kit/http.ts';
import type { RoleAccess } from '../kit/role-access.ts';
import { LISTS } from './acl-changes.ts';
import { CONSUL } from './agent.ts';
import { usesConsul } from './roles.ts';

const stubs = tokens.listOrNull(
  z.object({ AccessorID: z.string(), Description: z.string().default(''), ExpirationTime: z.string().nullish() }),
);

/** A token links to its policy by id, so a role that comes back under its old name revives none. */
export const consulRoleAccess: RoleAccess = {
  policyOf: (role) => role.consul,
  ownsAcls: (spec) => usesConsul(spec) && tokens.ownsAcls(CONSUL, spec),
  signsIn: false,

  async declare(session, roles) {
    const api = new ServerApi(session, CONSUL);
    const [listed] = await api.sendWithRetry('list roles', [{ what: 'list its policies', path: '/v1/acl/policies' }]);
    const present = api.read(listed, LISTS.policies);
    const isWanted = (Name: string): boolean => roles.some(({ name }) => tokens.ROLE_PREFIX + name === Name);
    await tokens.writeAcls(api, 'write roles', [
      ...present
        .filter(({ Name, Description }) => Description === tokens.ROLE_MARK && !isWanted(Name))
        .map(({ ID }) => tokens.removal('policy', ID)),
      ...roles.map(({ name, policy }): Request => {
        const Name = tokens.ROLE_PREFIX + name;
        const id = present.find((one) => one.Name === Name)?.ID;
        return {
          what: `take the policy in access.roles.${name}.consul`,
          method: 'PUT',
          path: id ? `/v1/acl/policy/${id}` : '/v1/acl/policy',
          body: { Name, Description: tokens.ROLE_MARK, Rules: policy },
        };
      }),
    ]);
  },

  issue: (session, order) =>
    tokens.createToken(CONSUL, session, order, {
      Description: tokens.tokenName(order),
      Policies: [{ Name: tokens.ROLE_PREFIX + order.role }],
    }),

  async list(session) {
    const api = new ServerApi(session, CONSUL);
    const [listed] = await api.sendWithRetry('list tokens', [{ what: 'list its tokens', path: '/v1/acl/tokens' }]);
    return api
      .read(listed, stubs)
      .flatMap((one) => tokens.tokenNamed(one.Description, one.AccessorID, one.ExpirationTime));
  },

  revoke: (session, accessors) => tokens.revokeTokens(CONSUL, session, accessors),
  environment: (cluster, token) => tokens.roleEnvironment(CONSUL, cluster, serversOf(CONSUL, cluster), token),
};
