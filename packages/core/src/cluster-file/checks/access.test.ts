import { expect, test } from 'vitest';
import { parseSpec } from '../parse.ts';

const groups = { server: { count: 1, roles: ['consul-server', 'nomad-server'] } };
const nomad = 'node { policy = "read" }';
const roles = { developer: { nomad }, reader: { consul: 'operator = "read"' } };
const oidc = { issuer: 'https://sso.example.com', clientId: 'a', clientSecret: { secret: 'sso' } };
const signingIn = (more: object) => ({ roles, oidc: { ...oidc, groups: { staff: 'developer' }, ...more } });

function problemsIn(access: object, more = {}) {
  try {
    parseSpec({ name: 'shop', groups, access, ...more });
    return [];
  } catch ({ problems }) {
    return problems.map(({ path, message }) => `${path.join('.')} ${message}`);
  }
}

test('a file without access stays as it was, and one with it can be parsed again', () => {
  expect(parseSpec({ name: 'shop', groups })).not.toHaveProperty('access');
  const spec = parseSpec({ name: 'shop', groups, access: signingIn({}) });
  expect(parseSpec(spec)).toEqual(spec);
});

test.each([
  [{ roles: { developer: {} } }, 'roles.developer has no policy'],
  [{ roles: { developer: { vault: 'path "a" {}' } } }, 'roles.developer.vault needs vault servers'],
  [{ roles: { developer: { nomad, maxLifetime: '25h' } } }, 'roles.developer.maxLifetime is too long'],
  [signingIn({ groups: {} }), 'oidc.groups is empty'],
  [signingIn({ groups: { staff: 'admin' } }), 'oidc.groups.staff names admin, which is no role'],
  [signingIn({ groups: { staff: 'reader' } }), 'oidc.groups.staff names reader, which nobody can get'],
  [signingIn({ groups: { 'a` or `b': 'developer' } }), "is not a group's name"],
  [signingIn({ issuer: 'http://sso.example.com' }), "is not an issuer's URL"],
  [signingIn({ clientSecret: 'hunter2' }), 'oidc.clientSecret must refer to a secret by name'],
])('%j is refused: %s', (access, problem) => {
  expect(problemsIn(access)).toEqual([expect.stringContaining(problem)]);
});

test("a guest declares no role in its host's Nomad", () => {
  const guest = {
    consul: false,
    nomad: { join: { cluster: 'core' } },
    groups: { client: { roles: ['nomad-client'] } },
  };
  expect(problemsIn({ roles: { developer: { nomad } } }, guest)).toEqual([expect.stringContaining('has founded')]);
});
