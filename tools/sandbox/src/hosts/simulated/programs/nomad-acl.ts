import { randomUUID } from 'node:crypto';
import type { HttpRequest } from '../program.ts';
import { refuse, type Route } from './agent.ts';
import { parseHcl } from './hcl.ts';

interface Token {
  readonly AccessorID: string;
  readonly SecretID: string;
  readonly Name: string;
  readonly Type: string;
  readonly Global?: boolean;
}

/** Policies are parsed and not applied: a client token can only look itself up. */
export class NomadAcls {
  readonly #tokens = new Map<string, Token>();
  #policies = new Map<string, object>();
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
    copy.#resetIndex = this.#resetIndex;
    return copy;
  }

  caller(request: HttpRequest): Token | undefined {
    return [...this.#tokens.values()].find(({ SecretID }) => SecretID === request.headers['x-nomad-token']);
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
    ];
  }

  #putPolicy(name: string, body: string): void {
    const { Rules, ...stub } = JSON.parse(body) as { Rules: string };
    checkRules(Rules);
    this.#policies.set(name, stub);
  }

  #add(fields: Pick<Token, 'Name' | 'Type' | 'Global'>, SecretID: string): Token {
    const token = { ...fields, AccessorID: randomUUID(), SecretID };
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
