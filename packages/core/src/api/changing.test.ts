import { expect, test } from 'vitest';
import { deploy, deployWith } from '../testing/deploy.ts';
import { database } from '../testing/files.ts';

const SHOP = { name: 'shop', ...database() };

test('a create can be repeated, but does not take a name that another file has', async () => {
  const { succeed, request } = deploy();
  const { id } = await succeed('POST /v1/clusters', SHOP);
  expect(await request('POST /v1/clusters', SHOP)).toMatchObject({ status: 202, body: { id } });
  expect(await request('POST /v1/clusters', { name: 'shop', groups: { app: {} } })).toMatchObject({
    status: 409,
    body: { code: 'CLUSTER_EXISTS' },
  });
});

test('the file that a cluster gives back plans nothing', async () => {
  const { get, plan } = await deployWith(database());
  expect((await plan(await get('/v1/files/shop'))).changes).toEqual([]);
});

test('a protected cluster is not deleted', async () => {
  const { request } = await deployWith({ ...SHOP, deletionProtection: true });
  expect(await request('DELETE /v1/clusters/shop')).toMatchObject({
    status: 409,
    body: { code: 'DELETION_PROTECTED' },
  });
});

test('the same delete again gets the operation that runs, and one with other flags does not', async () => {
  const { start, request } = await deployWith(database());
  const { id } = await start('DELETE /v1/clusters/shop');
  expect((await start('DELETE /v1/clusters/shop')).id).toBe(id);
  expect((await request('DELETE /v1/clusters/shop?deleteVolumes=true')).status).toBe(409);
});

test('a cancelled roll ends its round, and leaves the other nodes as they were', async () => {
  const { startApply, runUntil, start, finish, status } = await deployWith({ groups: { app: { count: 2 } } });
  await startApply(
    { groups: { app: { count: 2, instanceType: 'c5.large', cloudInit: { runcmd: ['true'] } } } },
    'allowReplace=true',
  );
  await runUntil('Launch instances');
  await start('POST /v1/clusters/shop/cancel');
  expect(await finish()).toMatchObject({ failure: { code: 'CANCELLED' }, cancelledBy: 'tester' });
  expect((await status()).nodes.map(({ state, instanceType }) => `${state} ${instanceType}`).sort()).toEqual([
    'ready c5.large',
    'ready t3.medium',
  ]);
});

test.each([
  ['POST /v1/clusters/shop/cancel', 409, 'NO_OPERATION'],
  ['POST /v1/clusters/shop/nodes/shop-db-2/replace', 404, 'NODE_NOT_FOUND'],
  ['POST /v1/clusters/bank/nodes/bank-db-1/replace', 404, 'CLUSTER_NOT_FOUND'],
  ['POST /v1/clusters/bank/cancel', 404, 'CLUSTER_NOT_FOUND'],
  ['DELETE /v1/clusters/bank', 404, 'CLUSTER_NOT_FOUND'],
  ['GET /v1/files/bank', 404, 'CLUSTER_NOT_FOUND'],
])('%s is refused with %i %s', async (line, status, code) => {
  const { request } = await deployWith(database());
  expect(await request(line)).toMatchObject({ status, body: { code } });
});
