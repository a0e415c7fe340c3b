import { randomUUID } from 'node:crypto';
import type { HttpRequest } from '../program.ts';
import { refuse, type Route } from './agent.ts';
import { expirationOf, hasExpired } from './expiry.ts';
import { parseHcl } from './hcl.ts';

interface Token {
  readonly AccessorID: string;
  readonly SecretID: string;
  readonly Name: string;
  readonly Type: string;
  readonly Global?: boolean;
  readonly Roles?: readonly Item[];
  readonly ExpirationTTL?: string;
  readonly ExpirationTime?: string;
}

/** A role, an auth method or a binding rule. No login is modelled. */
interface Item {
  readonly ID?: string;
  readonly Name?: string;
  readonly AuthMethod?: string;
  readonly Config?: object;
}

/** Policies are parsed and not applied: a client token can only look itself up. */
export class NomadAcls {
  readonly #tokens = new Map<string, Token>();
  #policies = new Map<string, object>();
  /** The keys are paths under /v1/acl. */
  #items = new Map<string, Item>();
  /** Counts the bootstraps. A reset must name the latest. */
  #resetIndex = 0;

  /** `reset` is the content of the leader's acl-bootstrap-reset. */
  bootstrap(body: string, reset: string | undefined): Token {
    if (Number(reset ?? 0) !== this.#resetIndex)
      refuse(400, `ACL bootstrap already done (reset index: ${this.#resetIndex})`);
    const { BootstrapSecret = randomUUID() } = JSON.parse(body || '{}') as { BootstrapSecret?: string };
    if (!/^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/.test(BootstrapSecret)) refuse(400, 'invalid acl token');
    this.#resetIndex++;
    return this.#add({ Name: 'Bootstrap Token', Type: 'management', Global: true }, BootstrapSecret);
  }

  /** Takes no time here. It needs a management token of the primary, and copies global tokens and all policies. */
  replicate(primary: NomadAcls, secret: string | undefined): void {
    const tokens = [...primary.#tokens.values()];
    if (!tokens.some(({ SecretID, Type }) => SecretID === secret && Type === 'management')) return;
    for (const [id, { Global }] of this.#tokens) if (Global) this.#tokens.delete(id);
    for (const token of tokens.filter(({ Global }) => Global)) this.#tokens.set(token.AccessorID, token);
    this.#policies = primary.#policies;
  }

  copy(): NomadAcls {
    const copy = new NomadAcls();
    for (const [id, token] of this.#tokens) copy.#tokens.set(id, token);
    copy.#policies = new Map(this.#policies);
    copy.#items = new Map(this.#items);
    copy.#resetIndex = this.#resetIndex;
    return copy;
  }

  caller(request: HttpRequest): Token | undefined {
    const token = [...this.#tokens.values()].find(({ SecretID }) => SecretID === request.headers['x-nomad-token']);
    return hasExpired(token?.ExpirationTime) ? undefined : token;
  }

  routes(request: HttpRequest): Route[] {
    const token = (id: string): Token => this.#tokens.get(id) ?? refuse(404, 'ACL token not found');
    return [
      ['GET /v1/acl/tokens', () => [...this.#tokens.values()].map(({ SecretID, ...stub }) => stub)],
      ['GET /v1/acl/token/(.+)', token],
      ['DELETE /v1/acl/token/(.+)', (id) => this.#tokens.delete(token(id).AccessorID)],
      ['PUT|POST /v1/acl/token', () => this.#add(JSON.parse(request.body) as Token, randomUUID())],
      ['GET /v1/acl/policies', () => [...this.#policies.values()]],
      ['PUT|POST /v1/acl/policy/(.+)', (name) => this.#putPolicy(name, request.body)],
      ['DELETE /v1/acl/policy/(.+)', (name) => this.#policies.delete(name)],
      ['GET /v1/acl/(role|auth-method|binding-rule)s', (kind) => this.#all(kind).map(({ Config, ...stub }) => stub)],
      [
        'PUT|POST /v1/acl/(role|auth-method|binding-rule)(?:/.+)?',
        (kind) => this.#put(kind, JSON.parse(request.body) as Item),
      ],
      ['DELETE /v1/acl/((?:role|auth-method|binding-rule)/.+)', (path) => this.#remove(path)],
    ];
  }

  #all(kind: string): Item[] {
    return [...this.#items].flatMap(([path, item]) => (path.startsWith(`${kind}/`) ? [item] : []));
  }

  #put(kind: string, { ID = randomUUID(), ...item }: Item): void {
    if (kind === 'role' && this.#all(kind).some((role) => role.Name === item.Name && role.ID !== ID))
      refuse(400, `role with name ${item.Name} already exists`);
    if (kind === 'binding-rule' && !this.#items.has(`auth-method/${item.AuthMethod}`))
      refuse(400, `ACL auth method ${item.AuthMethod} not found`);
    this.#items.set(`${kind}/${kind === 'auth-method' ? item.Name : ID}`, { ...item, ID });
  }

  #remove(path: string): void {
    if (!this.#items.delete(path)) refuse(404, 'not found');
    for (const [key, { AuthMethod }] of this.#items) if (path === `auth-method/${AuthMethod}`) this.#items.delete(key);
  }

  #putPolicy(name: string, body: string): void {
    const { Rules, ...stub } = JSON.parse(body) as { Rules: string };
    checkRules(Rules);
    this.#policies.set(name, stub);
  }

  #add(fields: Omit<Token, 'AccessorID' | 'SecretID'>, SecretID: string): Token {
    const Roles = fields.Roles?.map(
      ({ Name }) => this.#all('role').find((role) => role.Name === Name) ?? refuse(400, `cannot find role ${Name}`),
    );
    const token = {
      ...fields,
      Roles,
      ExpirationTime: expirationOf(fields.ExpirationTTL),
      AccessorID: randomUUID(),
      SecretID,
    };
    this.#tokens.set(token.AccessorID, token);
    return token;
  }
}

function checkRules(rules: string): void {
  try {
    if (rules.trimStart().startsWith('{')) JSON.parse(rules);
    else parseHcl(rules);
  } catch (error) {
    refuse(400, `failed to parse rules: ${(error as Error).message}`);
  }
}
