import type * as z from 'zod';
import { includedText } from './included-text.ts';
import { trustedCa } from './network.ts';
import { explained, label, listOf, mapOf, matching, section } from './scalars.ts';
import { secretReference } from './secret-reference.ts';
import { millisecondsIn } from './upkeep.ts';

export const roleName = label(40);

/** Nomad and Consul refuse a token that lasts less than a minute or more than a day. */
export const tokenLifetime = matching(
  /^[1-9]\d{0,4}[mhd]$/,
  'a length of time',
  'Give minutes or hours, such as 30m or 12h.',
).refine((value) => millisecondsIn(value) <= millisecondsIn('24h'), explained('is too long', 'Give at most 24h.'));

const policy = (title: string) =>
  includedText
    .refine((rules) => rules.trim() !== '', explained('is empty', 'State what the role may do, as ACL rules.'))
    .optional()
    .describe(`What the role may do in ${title}, as HCL or JSON. Default: it gets no token.`);

const role = section({
  nomad: policy('Nomad'),
  consul: policy('Consul'),
  vault: policy('Vault'),
  maxLifetime: tokenLifetime.default('8h').describe('How long its tokens last, up to 24h.'),
});

const claim = matching(/^(\/[!-~]{1,200}|[\w:.@/-]{1,200})$/, "a claim's name", 'Give one such as groups.');

const oidc = section({
  issuer: matching(
    /^https:\/\/(?![^/]*@)(?!.*\/\.well-known\/)[^\s\p{Cc}?#/][^\s\p{Cc}?#]*$/u,
    "an issuer's URL",
    'Give the https:// address that the provider names as its issuer, without /.well-known/.',
  ).describe("The provider's URL. The servers must reach it."),
  clientId: matching(/^[!-~]{1,255}$/, 'a client id', 'Give the id that the provider shows.').describe(
    'The id of the application at the provider.',
  ),
  clientSecret: secretReference.describe("The application's secret."),
  ca: trustedCa.optional().describe("The provider's CA, as PEM. Default: those that the servers trust."),
  scopes: listOf(matching(/^[!#-[\]-~]{1,200}$/, 'a scope', 'Give each as an item of its own.'), 0, 20)
    .default(['email'])
    .describe('Scopes to ask for besides `openid`. Some providers name groups only with the scope `groups`.'),
  userClaim: claim.default('email').describe('The claim after which tokens are named.'),
  groupsClaim: claim.default('groups').describe("The claim that lists a person's groups."),
  groups: mapOf(
    // Nomad's selectors have no way to escape a backtick.
    matching(/^(?!(constructor|__proto__)$)[^`\p{Cc}]{1,255}$/u, "a group's name", 'Use no backtick.'),
    listOf(roleName, 1),
  )
    .refine(
      (groups) => Object.keys(groups).length > 0,
      explained('is empty, so nobody could sign in', 'Map a group to a role.'),
    )
    .describe("The roles of each of the provider's groups. Nobody else can sign in."),
  redirectUris: listOf(
    matching(/^https?:\/\/[^\s\p{Cc}#]+$/u, 'a URL', 'Give the whole address to which a UI returns.'),
    0,
    20,
  )
    .default([])
    .describe('Where the provider may send a browser back to, besides the ports of `nomad login` and `vault login`.'),
});

export const access = section({
  roles: mapOf(roleName, role).default({}).describe('Roles for people, by name.'),
  oidc: oidc.optional().describe('Single sign-on for Nomad and Vault.'),
});

export type AccessRole = z.output<typeof role>;
export type Oidc = z.output<typeof oidc>;
