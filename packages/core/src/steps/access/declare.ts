import { digest } from '../../digest.ts';
import { declaredRoles, type DeclaredRole, type HeldToken, type SignIn } from '../../software/kit/role-access.ts';
import type { Session } from '../../software/kit/session.ts';
import { softwareWithRoles, type SoftwareWithRoles } from '../../software/with-roles.ts';
import { softwareRecords } from '../../state/software-records.ts';
import { linkTo, type Link, type NodeContext } from '../nodes/context.ts';
import { sessionFor } from '../nodes/session.ts';
import { recallDeclared, recordDeclared, revokeWhere, type Declared } from './declared.ts';

/** The servers' clocks may be ahead of the control plane's by this much. */
const SKEW_SECONDS = 60;

function signInOf({ spec, secrets }: Session, roles: readonly DeclaredRole[]): Omit<SignIn, 'isNew'> | undefined {
  const mapped = roles.filter(({ groups }) => groups.length > 0).map(({ policy, ...role }) => role);
  if (!spec.access?.oidc || mapped.length === 0) return undefined;
  const { clientSecret, groups, scopes, redirectUris, ...settings } = spec.access.oidc;
  return {
    ...settings,
    scopes: scopes.toSorted(),
    redirectUris: redirectUris.toSorted(),
    clientSecret: secrets.referenced(clientSecret),
    roles: mapped.toSorted((a, b) => (a.name < b.name ? -1 : 1)),
  };
}

/** A new cluster on a kept state volume has no record of the roles and tokens that came with it. */
const inheritsState = ({ operation, cluster, inventory }: NodeContext): boolean =>
  operation.kind === 'apply' &&
  cluster.data.appliedSpecHash === undefined &&
  inventory.volumes.some(
    ({ name, origin, formatted, inUseSince = '' }) =>
      name === 'state' && (origin !== 'blank' || (formatted && inUseSince < cluster.data.createdAt)),
  );

async function declare(link: Link, { software, roles }: SoftwareWithRoles, revokesAll: boolean): Promise<void> {
  const turn = (name: string): Session => sessionFor(link, software, `access, ${name}`);
  const session = turn('roles');
  const wanted = declaredRoles(link.spec, roles);
  const signIn = signInOf(session, wanted);
  const is: Declared = {
    lifetimes: Object.fromEntries(wanted.map(({ name, seconds }) => [name, seconds])),
    // The fingerprint is keyed, so that the table gives no way to test a guess of the client's secret.
    signIn: signIn && session.secrets.key('sign-in', digest(signIn)),
  };
  const was = (await recallDeclared(session)) ?? { lifetimes: {} };
  const isNew = was.signIn !== is.signIn;
  const lifetimeOf = (role: string): number => is.lifetimes[role] ?? -Infinity;
  const narrowed = Object.entries(was.lifetimes).filter(([role, seconds]) => seconds > lifetimeOf(role));

  // Whatever becomes of this attempt, the next one must know all that the software may hold.
  await recordDeclared(session, {
    lifetimes: { ...is.lifetimes, ...Object.fromEntries(narrowed) },
    signIn: isNew ? 'changing' : is.signIn,
  });
  const outlasts = ({ roles: held, expiresAt }: HeldToken): boolean =>
    held.some((role) => Date.parse(expiresAt) > session.now() + (lifetimeOf(role) + SKEW_SECONDS) * 1000);
  const isDue = (token: HeldToken): boolean => revokesAll || (token.source === 'oidc' ? isNew : outlasts(token));
  const takesBack = revokesAll || narrowed.length > 0 || (isNew && was.signIn !== undefined);

  // The first pass holds even if the software refuses a policy. The second finds what was issued meanwhile.
  if (takesBack) await revokeWhere(turn('before'), roles, isDue);
  await session.once('declared', () => roles.declare(session, wanted, signIn && { ...signIn, isNew }));
  if (takesBack) await revokeWhere(turn('after'), roles, isDue);
  await recordDeclared(session, is);
}

/**
 * Makes each piece of software hold the file's roles and sign-in, and revokes the tokens that the file no longer allows.
 * With `revokesAll` it revokes every token of a role.
 */
export async function declareAccess(context: NodeContext, { revokesAll = false } = {}): Promise<void> {
  const { spec, store, owner, progress } = context;
  const inherits = inheritsState(context);
  const due: SoftwareWithRoles[] = [];
  for (const one of softwareWithRoles(spec)) {
    const records = softwareRecords(store, owner.clusterId, one.software.name);
    if (inherits || declaredRoles(spec, one.roles).length > 0 || (await recallDeclared(records))) due.push(one);
  }
  if (due.length === 0) return;
  const link = await linkTo(context);
  await progress.together(
    due.map((one) => progress.once(`access in ${one.software.name}`, () => declare(link, one, revokesAll || inherits))),
  );
}
