import { randomUUID } from 'node:crypto';
import { refuse } from './agent.ts';
import { expirationOf, hasExpired } from './expiry.ts';
import { parseHcl } from './hcl.ts';

const ANONYMOUS = '00000000-0000-0000-0000-000000000002';
const MANAGEMENT = '00000000-0000-0000-0000-000000000001';
const MANAGES = { Policies: [{ ID: MANAGEMENT }] };
const ID_FIELD = {
  policy: 'ID',
  role: 'ID',
  token: 'AccessorID',
  'auth-method': 'Name',
  'binding-rule': 'ID',
} as const;

export type AclKind = keyof typeof ID_FIELD;

export interface AclItem {
  ID?: string;
  AccessorID?: string;
  SecretID?: string;
  Name?: string;
  Description?: string;
  Rules?: string;
  Policies?: { ID?: string; Name?: string }[];
  NodeIdentities?: { NodeName: string }[];
  ExpirationTTL?: string;
  ExpirationTime?: string;
  AuthMethod?: string;
  BindType?: string;
  Config?: { JWKSURL?: string; JWKSCACert?: string; JWTValidationPubKeys?: string[]; BoundAudiences?: string[] };
}

interface Rule {
  readonly resource: string;
  readonly segment: string;
  readonly policy: unknown;
}

function parseRules(text: string): Rule[] {
  if (!text.trimStart().startsWith('{')) {
    const { attributes, blocks } = parseHcl(text);
    return [
      ...Object.entries(attributes).map(([resource, policy]) => ({ resource, segment: '', policy })),
      ...blocks.map((block) => ({
        resource: block.type,
        segment: block.label ?? '',
        policy: block.attributes['policy'],
      })),
    ];
  }
  const rules = JSON.parse(text) as Record<string, string | Record<string, { policy: string }>>;
  return Object.entries(rules).flatMap(([resource, value]) =>
    typeof value === 'string'
      ? [{ resource, segment: '', policy: value }]
      : Object.entries(value).map(([segment, { policy }]) => ({ resource, segment, policy })),
  );
}

export class ConsulAcls {
  readonly items: Record<AclKind, Map<string, AclItem>> = {
    policy: new Map([[MANAGEMENT, { ID: MANAGEMENT, Name: 'global-management', Description: 'Builtin' }]]),
    role: new Map(),
    token: new Map([[ANONYMOUS, { AccessorID: ANONYMOUS, SecretID: 'anonymous', Description: 'Anonymous Token' }]]),
    'auth-method': new Map(),
    'binding-rule': new Map(),
  };
  #bySecret = new Map<string, string>([['anonymous', ANONYMOUS]]);
  /** Counts the bootstraps. A reset must name the latest. */
  #resetIndex = 0;
  #leader: object | undefined;

  /** Each new leader makes the management token in its settings, unless that exists. */
  elect(leader: object | undefined, secret: string | undefined): void {
    if (this.#leader === leader || secret === undefined) return;
    this.#leader = leader;
    this.#resetIndex ||= 1;
    if (!this.token(secret)) this.write('token', '', { SecretID: secret, Description: 'Management', ...MANAGES });
  }

  /** `reset` is the content of the leader's acl-bootstrap-reset. Like an older Consul, this takes no chosen secret. */
  bootstrap(reset: string | undefined): AclItem {
    if (Number(reset ?? 0) !== this.#resetIndex)
      refuse(403, `Permission denied: ACL bootstrap no longer allowed (reset index: ${this.#resetIndex})`);
    this.#resetIndex++;
    return this.write('token', '', { Description: 'Bootstrap Token (Global Management)', ...MANAGES });
  }

  copy(): ConsulAcls {
    const copy = new ConsulAcls();
    for (const kind of Object.keys(ID_FIELD) as AclKind[]) copy.items[kind] = new Map(this.items[kind]);
    copy.#bySecret = new Map(this.#bySecret);
    copy.#resetIndex = this.#resetIndex;
    return copy;
  }

  /** Replication takes no time here. Auth methods and their rules stay a datacenter's own. */
  replicate(primary: ConsulAcls): void {
    for (const kind of ['policy', 'role', 'token'] as const) this.items[kind] = primary.items[kind];
    this.#bySecret = primary.#bySecret;
  }

  remove(kind: AclKind, id: string): boolean {
    for (const [key, { AuthMethod }] of kind === 'auth-method' ? this.items['binding-rule'] : []) {
      if (AuthMethod === id) this.items['binding-rule'].delete(key);
    }
    return this.items[kind].delete(id);
  }

  token(secret: string | undefined): AclItem | undefined {
    const token = this.items.token.get(this.#bySecret.get(secret || 'anonymous') ?? '');
    return hasExpired(token?.ExpirationTime) ? undefined : token;
  }

  /** The exact rule wins, then the longest prefix. */
  allows(secret: string | undefined, resource: string, segment: string, level: 'read' | 'write'): boolean {
    const token = this.token(secret);
    const names = (token?.Policies ?? []).map(({ Name }) => Name);
    if (names.includes('global-management')) return true;
    const rules = [
      ...names.flatMap((name) => parseRules(this.#named('policy', name)?.Rules ?? '')),
      ...(token?.NodeIdentities ?? []).flatMap(({ NodeName }) => [
        { resource: 'node', segment: NodeName, policy: 'write' },
        { resource: 'service_prefix', segment: '', policy: 'read' },
      ]),
    ];
    const rank = (rule: Rule): number => {
      if (rule.resource === resource && rule.segment === segment) return Infinity;
      return rule.resource === `${resource}_prefix` && segment.startsWith(rule.segment) ? rule.segment.length : -1;
    };
    const best = Math.max(0, ...rules.map(rank));
    const policies = rules.filter((rule) => rank(rule) === best).map((rule) => rule.policy);
    return !policies.includes('deny') && (policies.includes('write') || policies.includes(level));
  }

  /** Creates with an empty `id`, and otherwise updates. */
  write(kind: AclKind, id: string, item: AclItem): AclItem {
    const items = this.items[kind];
    const key = id || item[ID_FIELD[kind]] || randomUUID();
    if (id && !items.has(id)) refuse(500, `Cannot find ${kind} ${id}`);
    if (!id && kind === 'token' && items.has(key)) refuse(500, 'Invalid Token: AccessorID is already in use');
    if (!id && (kind === 'policy' || kind === 'role') && this.#named(kind, item.Name)) {
      refuse(500, `A ${kind} with Name "${item.Name}" already exists`);
    }
    if (!id && item.SecretID && this.token(item.SecretID)) refuse(500, 'Invalid Token: SecretID is already in use');
    const Policies = item.Policies?.map(({ ID = '', Name }) => {
      const found = this.items.policy.get(ID) ?? this.#named('policy', Name);
      return found ? { ID: found.ID, Name: found.Name } : refuse(500, `No such ACL policy with name "${Name}"`);
    });
    if (kind === 'binding-rule' && !this.items['auth-method'].has(item.AuthMethod ?? '')) {
      refuse(500, `cannot find auth method with name "${item.AuthMethod}"`);
    }
    try {
      parseRules(item.Rules ?? '');
    } catch (error) {
      refuse(500, `Failed to parse ACL rules: ${(error as Error).message}`);
    }
    const stored = {
      ...item,
      ExpirationTime: expirationOf(item.ExpirationTTL),
      ...(Policies && { Policies }),
      [ID_FIELD[kind]]: key,
    };
    if (kind === 'token') this.#bySecret.set((stored.SecretID ??= items.get(key)?.SecretID ?? randomUUID()), key);
    items.set(key, stored);
    return stored;
  }

  #named(kind: AclKind, name: string | undefined): AclItem | undefined {
    return [...this.items[kind].values()].find((item) => item.Name === name);
  }
}
