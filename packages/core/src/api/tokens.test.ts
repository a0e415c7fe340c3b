import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { deploy } from '../testing/deploy.ts';
import { consulCluster } from '../testing/files.ts';
import { credentialsApi } from './credentials.ts';

const READ = { consul: 'service_prefix "" { policy = "read" }', maxLifetime: '2h' };
const withRoles = (roles: object) => consulCluster({ count: 1 }, { count: 0 }, { access: { roles } });
const ROLES = '/v1/credentials/shop/roles';

/** A cluster with two roles, whose Consul keeps the tokens that expire. */
async function cluster() {
  const drover = deploy();
  const { nodes, consul, clock, start, finish, get, succeed } = drover;
  nodes.on(/^\S+ PUT \/v1\/acl\/token$/, ({ body }) => {
    const { ExpirationTTL, ...fields } = JSON.parse(body);
    if (!ExpirationTTL) return undefined;
    const ExpirationTime = new Date(clock.now() + parseInt(ExpirationTTL) * 1000).toISOString();
    const token = { ...fields, AccessorID: randomUUID(), SecretID: randomUUID(), ExpirationTime };
    consul.tokens.set(token.AccessorID, token);
    return { status: 200, output: JSON.stringify(token) };
  });
  await drover.apply(withRoles({ developer: READ, auditor: READ }));
  return {
    ...drover,
    async issue(role: string, query = '') {
      const { id } = await start(`POST ${ROLES}/${role}/tokens?${query}`);
      await finish();
      return get(`${ROLES}/${role}/tokens/${id}`);
    },
    tokens: async (work: string) => (await succeed(`POST /v1/clusters/shop/tokens/${work}`)).tokens,
    alive: () => [...consul.tokens.values()].filter((one) => one.ExpirationTime),
  };
}

test("a role's credentials hold its own token, which is named after the caller and lasts as long as was asked", async () => {
  const { issue, alive, get, clock } = await cluster();
  const { id, credentials, expiresAt } = await issue('developer', 'lifetime=30m');
  const admin = await get('/v1/credentials/shop');
  expect(alive()).toMatchObject([
    { Description: `Drover developer ${id} for tester`, Policies: [{ Name: 'drover-role-developer' }] },
  ]);
  expect(credentials).toEqual({ env: { ...admin.env, CONSUL_HTTP_TOKEN: alive()[0].SecretID }, files: admin.files });
  expect(Date.parse(alive()[0].ExpirationTime)).toBeGreaterThanOrEqual(Date.parse(expiresAt));
  expect(Math.round((Date.parse(expiresAt) - clock.now()) / 60_000)).toBe(30);
});

test('tokens are handed over only to who asked for them, only under their own role, and only for ten minutes', async () => {
  const { issue, get, clock, settings, aws } = await cluster();
  const { id } = await issue('auditor');
  const route = credentialsApi({ settings, clock }, aws.services)[
    'GET /v1/credentials/{name}/roles/{role}/tokens/{id}'
  ];
  const askAs = (caller: string) => route({ path: { name: 'shop', role: 'auditor', id }, query: {}, caller });
  expect((await askAs('tester')).body).toHaveProperty('credentials');
  await expect(askAs('colleague')).rejects.toThrow('No tokens of this role wait for you');
  expect((await get(`${ROLES}/developer/tokens/${id}`)).code).toBe('OPERATION_NOT_FOUND');
  clock.advance(11 * 60_000);
  expect((await get(`${ROLES}/auditor/tokens/${id}`)).code).toBe('OPERATION_NOT_FOUND');
});

test.each([
  [`POST ${ROLES}/admin/tokens`, 'ROLE_NOT_FOUND'],
  [`POST ${ROLES}/constructor/tokens`, 'ROLE_NOT_FOUND'],
  [`POST ${ROLES}/developer/tokens?lifetime=3h`, 'BAD_REQUEST'],
  [`POST ${ROLES}/developer/tokens?lifetime=soon`, 'BAD_REQUEST'],
  ['POST /v1/clusters/shop/tokens/revoke', 'BAD_REQUEST'],
  ['POST /v1/clusters/shop/tokens/revoke?holder=&all=true', 'BAD_REQUEST'],
  ['POST /v1/clusters/shop/tokens/revoke?role=developer&all=true', 'BAD_REQUEST'],
  ['GET /v1/credentials/shop?joining=true', 'BAD_REQUEST'],
])('%s is refused with %s', async (line, code) => {
  expect((await (await cluster()).request(line)).body.code).toBe(code);
});

test('a revocation ends the chosen tokens and no others, and an expired token is not listed', async () => {
  const { issue, tokens, alive, consul, clock } = await cluster();
  const own = consul.tokens.size;
  const [first, second] = [await issue('developer'), await issue('developer', 'lifetime=5m')];
  await issue('auditor');
  expect(await tokens('revoke?holder=somebody')).toEqual([]);
  expect(await tokens(`revoke?id=${first.id}`)).toMatchObject([
    { id: first.id, roles: ['developer'], holder: 'tester' },
  ]);
  expect(await tokens('list?role=developer')).toMatchObject([{ id: second.id }]);
  clock.advance(6 * 60_000);
  expect(await tokens('revoke?all=true')).toMatchObject([{ roles: ['auditor'] }]);
  expect([alive().length, consul.tokens.size]).toEqual([1, own + 1]);
});

test('an apply revokes the tokens of a removed role, and those that would outlast a shorter lifetime', async () => {
  const { issue, alive, apply } = await cluster();
  await issue('auditor');
  await issue('developer');
  const { credentials } = await issue('developer', 'lifetime=1h');
  await apply(withRoles({ developer: { ...READ, maxLifetime: '1h' } }));
  expect(alive()).toMatchObject([{ SecretID: credentials.env.CONSUL_HTTP_TOKEN }]);
  await apply(withRoles({}));
  expect(alive()).toEqual([]);
});

test("a removed role's tokens are revoked although another role's policy is refused", async () => {
  const { issue, alive, tryApply, nodes } = await cluster();
  await issue('auditor');
  nodes.on(/ PUT \/v1\/acl\/policy$/, ({ body }) =>
    body.includes('oops') ? { status: 500, output: 'Failed to parse' } : undefined,
  );
  const { failure } = await tryApply(withRoles({ developer: { consul: 'oops = "read"' } }));
  expect(failure.message).toContain('access.roles.developer.consul');
  expect(alive()).toEqual([]);
});

test('the CA and the view of a role hold no secret', async () => {
  const { get } = await cluster();
  const { content } = (await get('/v1/credentials/shop')).files.CONSUL_CACERT;
  expect((await get('/v1/clusters/shop/ca')).certificate.trim()).toBe(content.trim());
  expect(await get(`${ROLES}/developer`)).toEqual({
    ...{ name: 'shop', role: 'developer', maxLifetime: '2h', caCertificate: content },
    sessionDocument: expect.stringMatching(/-tunnel$/),
    endpoints: (await get('/v1/clusters/shop')).endpoints,
    nodes: [{ name: 'shop-server-1', instanceId: expect.any(String), roles: ['consul-server'] }],
  });
});
