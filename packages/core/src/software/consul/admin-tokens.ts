import * as z from 'zod';
import type { AdminToken, AdminTokens } from '../hashicorp/admin-tokens.ts';
import type { ServerApi } from '../hashicorp/api.ts';
import { MANAGEMENT_POLICY } from '../hashicorp/joining/contact.ts';
import { GUEST_MARK } from '../hashicorp/joining/remote.ts';
import type { Request } from '../kit/http.ts';
import { ANONYMOUS, LISTS, listed } from './acl-changes.ts';
import { CONSUL } from './agent.ts';

const links = listed(z.object({ ID: z.string() }));
const roleList = listed(z.object({ ID: z.string(), Policies: links }));
const tokenList = listed(
  z.object({ AccessorID: z.string(), Local: z.boolean().default(false), Policies: links, Roles: links }),
);
const withRules = z.object({ Rules: z.string().default('') });

/** Matches the rule in HCL and in JSON. */
const WRITES_ACLS = /\bacl"?\s*[=:]\s*"write"/i;

/** A guest's replication token writes ACLs too. Its own rotation replaces that one. */
async function adminPolicies(api: ServerApi, policies: z.output<typeof LISTS.policies>): Promise<string[]> {
  const others = policies.filter(
    ({ ID, Name, Description }) =>
      ID !== MANAGEMENT_POLICY && !(Description.startsWith(GUEST_MARK) && Name.endsWith('-replication')),
  );
  const answers = await api.sendWithRetry(
    'read policies',
    others.map(({ ID, Name }) => ({ what: `read the policy "${Name}"`, path: `/v1/acl/policy/${ID}` })),
  );
  const writing = others.filter((_, index) => WRITES_ACLS.test(api.read(answers[index], withRules).Rules));
  return [MANAGEMENT_POLICY, ...writing.map(({ ID }) => ID)];
}

async function list(api: ServerApi): Promise<AdminToken[]> {
  const [tokens, policies, roles] = await api.sendWithRetry(
    'list administrators',
    ['tokens', 'policies', 'roles'].map((kind) => ({ what: `list its ${kind}`, path: `/v1/acl/${kind}` })),
  );
  const granting = new Set(await adminPolicies(api, api.read(policies, LISTS.policies)));
  const grants = ({ ID }: { ID: string }): boolean => granting.has(ID);
  for (const { ID, Policies } of api.read(roles, roleList)) if (Policies.some(grants)) granting.add(ID);
  return api
    .read(tokens, tokenList)
    .filter(({ AccessorID, Policies, Roles }) => AccessorID !== ANONYMOUS && [...Policies, ...Roles].some(grants))
    .map(({ AccessorID, Local }) => ({ accessor: AccessorID, isGlobal: !Local }));
}

const create = (Description: string, SecretID?: string): Request => ({
  what: 'create a management token',
  method: 'PUT',
  path: '/v1/acl/token',
  body: { Description, SecretID, Policies: [{ ID: MANAGEMENT_POLICY }] },
});

export const consulAdminTokens: AdminTokens = {
  agent: CONSUL,
  resetFile: 'acl-bootstrap-reset',
  create,
  createWith: (secret) => create("Drover's own", secret),
  list,
};
