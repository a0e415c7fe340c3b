import type { Member } from '../../model/cluster.ts';
import type { Request } from '../kit/http.ts';
import type { ClusterSecrets } from '../kit/secrets.ts';

export interface WantedToken {
  readonly accessor: string;
  readonly secret: string;
  readonly description: string;
  readonly policies: readonly string[];
  /** The node that it may write to. */
  readonly node?: string;
}

export interface WantedLogin {
  readonly name: string;
  readonly config: object;
  /** This call must succeed before the auth method is written, because Consul fetches the keys at once. */
  readonly ready?: Request;
  readonly rules: readonly { BindType: 'service' | 'role'; BindName: string; Selector: string }[];
}

/** ACL objects that Drover keeps in Consul. */
export interface WantedAcls {
  /** Rules by the policy's name. */
  readonly policies: Readonly<Record<string, string>>;
  /** Policies by the role's name. */
  readonly roles: Readonly<Record<string, readonly string[]>>;
  readonly tokens: readonly WantedToken[];
  /** Earlier tokens with this description are still in use, and so not revoked yet. */
  readonly spared?: string;
  readonly logins: readonly WantedLogin[];
}

/** A token belongs to an instance, so a node that is replaced gets a new one and the old one is revoked. */
export const nodeToken = (
  secrets: ClusterSecrets,
  use: 'agent' | 'nomad' | 'file' | 'dns',
  node: Member,
): Pick<WantedToken, 'accessor' | 'secret' | 'description'> => ({
  accessor: secrets.at(node.rotation).uuid('consul', `${use}-accessor`, node.instanceId),
  secret: secrets.at(node.rotation).uuid('consul', `${use}-token`, node.instanceId),
  description: `${use} token of ${node.name}`,
});

/** A secondary's servers copy the primary's ACLs with this token. */
export const replicationToken = (secrets: ClusterSecrets): ReturnType<typeof nodeToken> => ({
  accessor: secrets.at(secrets.storedRotation).uuid('consul', 'replication-accessor'),
  secret: secrets.at(secrets.storedRotation).uuid('consul', 'replication-token'),
  description: 'replication token',
});

const everything = (policy: 'read' | 'write'): object => ({ '': { policy } });
export const READ_ALL = everything('read');
export const WRITE_ALL = everything('write');
