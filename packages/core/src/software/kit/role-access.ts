import type { Cluster } from '../../model/cluster.ts';
import type { AccessRole, Oidc } from '../../model/fields/access-roles.ts';
import { millisecondsIn } from '../../model/fields/upkeep.ts';
import type { ClusterSpec } from '../../model/spec.ts';
import type { TokenView } from '../../model/tokens.ts';
import type { Session } from './session.ts';

/** One of the file's roles, as one piece of software sees it. */
export interface DeclaredRole {
  readonly name: string;
  readonly policy: string;
  readonly seconds: number;
  /** The provider's groups whose members get it by signing in. */
  readonly groups: readonly string[];
}

export interface SignIn extends Omit<Oidc, 'clientSecret' | 'groups'> {
  readonly clientSecret: string;
  /** Only those that some group has. */
  readonly roles: readonly Omit<DeclaredRole, 'policy'>[];
  /** This is false if the software has these very settings already. */
  readonly isNew: boolean;
}

export interface TokenOrder {
  /** The tokens of one request have the same id in every piece of software. */
  readonly id: string;
  readonly role: string;
  readonly holder: string;
  readonly seconds: number;
}

export interface HeldToken extends Omit<TokenView, 'software'> {
  /** The software knows the token by this, which gives no access. */
  readonly accessor: string;
}

/** How the software gives people tokens of the file's roles. The software alone keeps the list of those tokens. */
export interface RoleAccess {
  policyOf(role: AccessRole): string | undefined;
  /** Returns false if the cluster lacks the software, or is a guest of another's. */
  ownsAcls(spec: ClusterSpec): boolean;
  /** Whether `access.oidc` applies to it. */
  readonly signsIn: boolean;
  /** Writes the roles and the sign-in, and removes the others that Drover has written. It is safe to repeat. */
  declare(session: Session, roles: readonly DeclaredRole[], signIn: SignIn | undefined): Promise<void>;
  /** Returns a new token's secret. It fails for a role that `declare` has removed. */
  issue(session: Session, order: TokenOrder): Promise<string>;
  /** Lists the tokens that `issue` and the sign-in have made. */
  list(session: Session): Promise<HeldToken[]>;
  revoke(session: Session, accessors: readonly string[]): Promise<void>;
  /** Gives the variables with which its command uses the token, but for the CA's. */
  environment(cluster: Cluster, token: string): Record<string, string>;
}

export function declaredRoles({ access }: ClusterSpec, software: RoleAccess): DeclaredRole[] {
  const mapped = Object.entries((software.signsIn && access?.oidc?.groups) || {});
  return Object.entries(access?.roles ?? {}).flatMap(([name, role]) => {
    const policy = software.policyOf(role);
    const groups = mapped.flatMap(([group, roles]) => (roles.includes(name) ? [group] : [])).sort();
    return policy === undefined ? [] : [{ name, policy, seconds: millisecondsIn(role.maxLifetime) / 1000, groups }];
  });
}
