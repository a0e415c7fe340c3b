import * as z from 'zod';
import { digest } from '../../digest.ts';
import { certificatesIn } from '../../model/fields/network.ts';
import { listOrNull, removal, ROLE_MARK, ROLE_PREFIX, SIGN_IN_METHOD } from '../hashicorp/role-tokens.ts';
import type { Request } from '../kit/http.ts';
import type { SignIn } from '../kit/role-access.ts';

/** The name of a token from a sign-in starts with this, and goes on with the person's. */
export const SIGNED_IN = 'Drover sign-in of ';

/** `nomad login` listens here. */
const CALLBACK = 'http://localhost:4649/oidc/callback';

export const methodStubs = listOrNull(z.object({ Name: z.string(), Default: z.boolean().default(false) }));
export const ruleStubs = listOrNull(
  z.object({ ID: z.string(), AuthMethod: z.string(), Description: z.string().default('') }),
);

function method(signIn: SignIn, isDefault: boolean): object {
  return {
    Name: SIGN_IN_METHOD,
    Type: 'OIDC',
    Default: isDefault,
    TokenLocality: 'global',
    TokenNameFormat: `${SIGNED_IN}\${value.holder}`,
    // A method has one lifetime for all its tokens, whichever roles they get.
    MaxTokenTTL: `${Math.min(...signIn.roles.map(({ seconds }) => seconds))}s`,
    Config: {
      OIDCDiscoveryURL: signIn.issuer,
      DiscoveryCaPem: signIn.ca ? [certificatesIn(signIn.ca).join('\n')] : [],
      OIDCClientID: signIn.clientId,
      OIDCClientSecret: signIn.clientSecret,
      OIDCEnablePKCE: true,
      OIDCScopes: signIn.scopes,
      BoundAudiences: [signIn.clientId],
      AllowedRedirectURIs: [CALLBACK, ...signIn.redirectUris],
      ClaimMappings: { [signIn.userClaim]: 'holder' },
      ListClaimMappings: { [signIn.groupsClaim]: 'groups' },
    },
  };
}

const rulesOf = ({ roles }: SignIn) =>
  roles.flatMap(({ name, groups }) =>
    groups.map((group) => ({
      AuthMethod: SIGN_IN_METHOD,
      // A listing leaves out a rule's selector.
      Description: `${ROLE_MARK}: ${name} (${digest(group).slice(0, 12)})`,
      // Between double quotes, a name that starts with a slash would be read as a JSON pointer.
      Selector: `\`${group}\` in list.groups`,
      BindType: 'role',
      BindName: ROLE_PREFIX + name,
    })),
  );

export function signInChanges(
  signIn: SignIn | undefined,
  methods: z.output<typeof methodStubs>,
  rules: z.output<typeof ruleStubs>,
): Request[] {
  // A method takes its binding rules with it.
  if (!signIn)
    return methods.some(({ Name }) => Name === SIGN_IN_METHOD) ? [removal('auth-method', SIGN_IN_METHOD)] : [];
  const isDefault = !methods.some(({ Name, Default }) => Default && Name !== SIGN_IN_METHOD);
  const wanted = rulesOf(signIn);
  const present = rules.filter(({ AuthMethod }) => AuthMethod === SIGN_IN_METHOD);
  const among = (some: readonly { Description: string }[], { Description }: { Description: string }): boolean =>
    some.some((one) => one.Description === Description);
  return [
    ...present.filter((rule) => !among(wanted, rule)).map(({ ID }) => removal('binding-rule', ID)),
    { what: 'take access.oidc', method: 'POST', path: '/v1/acl/auth-method', body: method(signIn, isDefault) },
    ...wanted
      .filter((rule) => !among(present, rule))
      .map((body): Request => ({
        what: 'take access.oidc.groups',
        method: 'POST',
        path: '/v1/acl/binding-rule',
        body,
      })),
  ];
}
