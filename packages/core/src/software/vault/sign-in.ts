import { ROLE_MARK, ROLE_PREFIX, SIGN_IN_METHOD } from '../hashicorp/role-tokens.ts';
import type { Request } from '../kit/http.ts';
import type { SignIn } from '../kit/role-access.ts';

export const SIGN_IN_PATH = `auth/${SIGN_IN_METHOD}`;

/** `vault login` listens here. */
const CALLBACK = 'http://localhost:8250/oidc/callback';

const post = (what: string, path: string, body: object): Request => ({ what, method: 'POST', path, body });
export const remove = (path: string): Request => ({ what: `delete ${path}`, method: 'DELETE', path: `/v1/${path}` });

const configure = ({ issuer, ca = '', clientId, clientSecret, roles: [first, ...others] }: SignIn): Request =>
  post('take access.oidc', `/v1/${SIGN_IN_PATH}/config`, {
    oidc_discovery_url: issuer,
    oidc_discovery_ca_pem: ca,
    oidc_client_id: clientId,
    oidc_client_secret: clientSecret,
    default_role: first && others.length === 0 ? first.name : '',
  });

/** `present` has the names of the method's roles, and is undefined if the method is not enabled. */
export function signInChanges(signIn: SignIn | undefined, present: readonly string[] | undefined): Request[] {
  if (!signIn) return present ? [remove(`sys/${SIGN_IN_PATH}`)] : [];
  const dropped = (present ?? []).filter((one) => !signIn.roles.some(({ name }) => name === one));
  return [
    ...(present ? [] : [post('enable OIDC', `/v1/sys/${SIGN_IN_PATH}`, { type: 'oidc', description: ROLE_MARK })]),
    ...dropped.map((name) => remove(`${SIGN_IN_PATH}/role/${name}`)),
    ...signIn.roles.map(({ name, groups, seconds }) =>
      post('take access.oidc.groups', `/v1/${SIGN_IN_PATH}/role/${name}`, {
        role_type: 'oidc',
        user_claim: 'sub',
        claim_mappings: { [signIn.userClaim]: 'holder' },
        bound_audiences: [signIn.clientId],
        bound_claims: { [signIn.groupsClaim]: groups },
        oidc_scopes: signIn.scopes,
        allowed_redirect_uris: [CALLBACK, ...signIn.redirectUris],
        token_policies: [ROLE_PREFIX + name],
        token_ttl: seconds,
        token_explicit_max_ttl: seconds,
        // A batch token cannot be revoked.
        token_type: 'service',
      }),
    ),
    // Vault calls the provider as it takes these settings, and an outage of that must not fail every apply and restore.
    ...(signIn.isNew || !present ? [configure(signIn)] : []),
  ];
}
