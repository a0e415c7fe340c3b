import { createHash } from 'node:crypto';
import * as z from 'zod';
import type { Request } from '../kit/http.ts';
import type { WantedAcls, WantedLogin } from './wanted-acls.ts';

const description = z.string().default('');
const links = z.array(z.object({ Name: z.string() })).nullish();
const named = z.object({ ID: z.string(), Name: z.string(), Description: description });
export const listed = <T>(item: z.ZodType<T>): z.ZodType<T[]> => z.preprocess((items) => items ?? [], z.array(item));

export const LISTS = {
  policies: listed(named),
  roles: listed(named),
  tokens: listed(z.looseObject({ AccessorID: z.string(), Description: description, Policies: links })),
  'auth-methods': listed(z.object({ Name: z.string(), Description: description })),
  'binding-rules': listed(z.object({ ID: z.string(), AuthMethod: z.string(), Description: description })),
};

export type PresentAcls = { [Kind in keyof typeof LISTS]: z.output<(typeof LISTS)[Kind]> };

export const ANONYMOUS = '00000000-0000-0000-0000-000000000002';

/** Identifies a cluster's ACL objects, by the prefix of their descriptions and the datacenter of their nodes. */
export interface AclOwner {
  readonly mark: string;
  readonly datacenter: string;
}

const isOurs = ({ mark }: AclOwner, item: { Description: string }): boolean => item.Description.startsWith(mark);
const byName = (names: readonly string[]): { Name: string }[] => names.map((Name) => ({ Name }));

/** Listings leave out rules and configs, so each description ends with a digest of what was written. */
function marked<T extends object>({ mark }: AclOwner, body: T, note = ''): T & { Description: string } {
  const digest = createHash('sha256').update(JSON.stringify(body)).digest('hex').slice(0, 12);
  return { ...body, Description: `${mark}${note && `: ${note}`} (${digest})` };
}

function put(
  kind: string,
  name: string,
  body: { Description: string },
  present?: [id: string, was: string],
): Request[] {
  if (present?.[1] === body.Description) return [];
  const path = `/v1/acl/${kind}${present ? `/${present[0]}` : ''}`;
  return [{ what: `write the ${kind} "${name}"`, method: 'PUT', path, body, discardBody: true }];
}

const remove = (kind: string, id: string): Request => ({
  what: `delete the ${kind} ${id}`,
  method: 'DELETE',
  path: `/v1/acl/${kind}/${id}`,
});

function putNamed(owner: AclOwner, kind: string, body: { Name: string }, present: PresentAcls['policies']): Request[] {
  const found = present.find(({ Name }) => Name === body.Name);
  return put(kind, body.Name, marked(owner, body), found && [found.ID, found.Description]);
}

function tokenChanges(wanted: WantedAcls, present: PresentAcls, owner: AclOwner, relink: Set<string>): Request[] {
  const ours = new Map(present.tokens.map((token) => [token.AccessorID, token]));
  const writes = wanted.tokens.flatMap(({ accessor, secret, description, policies, node }) => {
    const found = ours.get(accessor);
    ours.delete(accessor);
    const NodeIdentities = node === undefined ? [] : [{ NodeName: node, Datacenter: owner.datacenter }];
    const rights = marked(owner, { Policies: byName(policies), NodeIdentities }, description);
    const body = { AccessorID: accessor, SecretID: secret, ...rights };
    const was = policies.some((name) => relink.has(name)) ? '' : found?.Description;
    return put('token', description, body, found && [accessor, was ?? '']);
  });
  const isSpared = ({ Description }: { Description: string }): boolean =>
    wanted.spared !== undefined && Description.startsWith(`${owner.mark}: ${wanted.spared}`);
  const stale = [...ours.values()].filter((token) => isOurs(owner, token) && !isSpared(token));
  return [...writes, ...stale.map((token) => remove('token', token.AccessorID))];
}

function loginChanges(login: WantedLogin, present: PresentAcls, owner: AclOwner): Request[] {
  const found = present['auth-methods'].find(({ Name }) => Name === login.name);
  const body = marked(owner, { Name: login.name, Type: 'jwt', TokenLocality: 'local', Config: login.config });
  const method = put('auth-method', login.name, body, found && [login.name, found.Description]);
  const ours = present['binding-rules'].filter((rule) => rule.AuthMethod === login.name && isOurs(owner, rule));
  const rules = login.rules.map((rule) => marked(owner, { AuthMethod: login.name, ...rule }));
  const kept = rules.map((rule) => ours.find(({ Description }) => Description === rule.Description));
  return [
    ...(method.length > 0 && login.ready ? [login.ready] : []),
    ...method,
    ...rules.flatMap((rule, index) => (kept[index] ? [] : put('binding-rule', rule.BindName, rule))),
    ...ours.filter((rule) => !kept.includes(rule)).map((rule) => remove('binding-rule', rule.ID)),
  ];
}

/** Adds one policy to the anonymous token or takes it away, and keeps what operators have given that token. */
export function anonymousChanges(present: PresentAcls, policy: string, wanted: boolean): Request[] {
  const token = present.tokens.find(({ AccessorID }) => AccessorID === ANONYMOUS);
  if (!token) return [];
  const names = (token.Policies ?? []).map(({ Name }) => Name);
  if (names.includes(policy) === wanted) return [];
  const Policies = byName(wanted ? [...names, policy] : names.filter((name) => name !== policy));
  const { Description, Roles, ServiceIdentities, NodeIdentities, TemplatedPolicies } = token;
  const body = { Description, Policies, Roles, ServiceIdentities, NodeIdentities, TemplatedPolicies };
  return [{ what: 'write the anonymous token', method: 'PUT', path: `/v1/acl/token/${ANONYMOUS}`, body }];
}

/** The calls that bring Consul from `present` to `wanted`. Only objects that carry the owner's mark are ever deleted. */
export function aclChanges(wanted: WantedAcls, present: PresentAcls, owner: AclOwner): Request[] {
  // Links are by id, so whatever used a policy that has to be made anew must be written again.
  const relink = new Set(Object.keys(wanted.policies));
  for (const { Name } of present.policies) relink.delete(Name);
  const unwanted = (kind: string, items: PresentAcls['policies'], names: object): Request[] =>
    items
      .filter((item) => isOurs(owner, item) && !Object.hasOwn(names, item.Name))
      .map((item) => remove(kind, item.ID));
  return [
    ...Object.entries(wanted.policies).flatMap(([Name, Rules]) => {
      const policy = { Name, Rules };
      return putNamed(owner, 'policy', policy, present.policies);
    }),
    ...Object.entries(wanted.roles).flatMap(([Name, policies]) => {
      const role = { Name, Policies: byName(policies) };
      const stale = policies.some((name) => relink.has(name));
      return putNamed(
        owner,
        'role',
        role,
        stale ? present.roles.map((one) => ({ ...one, Description: '' })) : present.roles,
      );
    }),
    ...tokenChanges(wanted, present, owner, relink),
    ...wanted.logins.flatMap((login) => loginChanges(login, present, owner)),
    // A method takes its binding rules, and the tokens of its logins, with it.
    ...present['auth-methods']
      .filter((method) => isOurs(owner, method) && !wanted.logins.some(({ name }) => name === method.Name))
      .map(({ Name }) => remove('auth-method', Name)),
    ...unwanted('role', present.roles, wanted.roles),
    ...unwanted('policy', present.policies, wanted.policies),
  ];
}
