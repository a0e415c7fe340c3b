import { expect, test } from 'vitest';
import { deploy, deployWith } from '../testing/deploy.ts';
import { database, consulCluster } from '../testing/files.ts';

const FILE = consulCluster({ count: 1 }, { count: 0 });

test('the credentials are a token that the servers accept, and their CA', async () => {
  const { consul, nodes, get, request } = await deployWith(FILE);
  const { env, files } = await get('/v1/credentials/shop');
  const server = nodes.named('shop-server-1');
  expect([...consul.tokens.values()].map(({ SecretID }) => SecretID)).toContain(env.CONSUL_HTTP_TOKEN);
  expect(files.CONSUL_CACERT.content).toBe(server.files.get('/etc/consul.d/tls/ca.pem'));
  const forGuests = Object.values((await request('POST /v1/credentials/shop/joining')).body.files);
  expect(forGuests.map(({ content }) => content)).toContain(
    JSON.parse(server.files.get('/etc/consul.d/drover.json')).encrypt,
  );
});

test('a cluster has no credentials before it has nodes', async () => {
  const { startApply, request } = deploy();
  await startApply(FILE);
  expect(await request('GET /v1/credentials/shop')).toMatchObject({ status: 409, body: { code: 'CLUSTER_NOT_READY' } });
});

test('plain machines have nothing to join', async () => {
  const { request } = await deployWith(database());
  expect((await request('POST /v1/credentials/shop/joining')).body.code).toBe('NOTHING_TO_JOIN');
});
