import { expect, test } from 'vitest';
import { deploy, deployWith } from '../testing/deploy.ts';
import { database } from '../testing/files.ts';
import { failure } from '../testing/node-actions.ts';

const replace = (node: string) => `POST /v1/clusters/shop/nodes/shop-${node}/replace?allowReplace=true`;

/** The cancelled file has reached the first of two nodes, and has added a group. */
async function afterCancel() {
  const drover = await deployWith(database({ backup: true }, { count: 2 }));
  const slip = database(
    { size: 1000, mount: '/other', retain: false },
    { count: 2, instanceType: 'm5.large', cloudInit: { runcmd: ['true'] } },
  );
  await drover.startApply({ groups: { ...slip.groups, extra: {} } }, 'allowReplace=true');
  for (let round = 0; round < 2; round++) await drover.runUntil('Enroll nodes');
  await drover.request('POST /v1/clusters/shop/cancel');
  expect((await drover.finish()).failure.code).toBe('CANCELLED');
  return drover;
}

test('after a cancel, replace goes by the last file that succeeded, and leaves the change unfinished', async () => {
  const { succeed, request, nodes, status } = await afterCancel();
  await succeed(replace('db-2'));
  const { instance, mounts } = nodes.named('shop-db-2');
  expect([instance.InstanceType, mounts.get('/data').Size]).toEqual(['t3.medium', 10]);
  expect(nodes.named('shop-db-1').instance.InstanceType).toBe('m5.large');
  expect(await status()).toMatchObject({ state: 'failed', nodes: [{}, {}, { name: 'shop-extra-1' }] });
  expect((await request(replace('extra-1'))).body.code).toBe('CLUSTER_NOT_READY');

  await succeed(replace('db-1'));
  expect(nodes.named('shop-db-1').mounts.get('/data').Size).toBe(1000);
});

test('after a cancel, export, status, backup and delete go by the last file that succeeded', async () => {
  const { get, status, succeed, aws } = await afterCancel();
  expect(Object.keys((await get('/v1/files/shop')).groups)).toEqual(['db']);
  expect((await status()).nodes.map(({ volumes }) => volumes[0]?.mount)).toEqual(['/other', '/data', undefined]);
  const before = aws.store.of('snap').length;
  await succeed('POST /v1/clusters/shop/backups');
  expect(aws.store.of('snap').length - before).toBe(2);
  expect((await succeed('DELETE /v1/clusters/shop')).kept.filter(({ kind }) => kind === 'volume')).toHaveLength(2);
});

test('replace does not carry out a first file that has failed', async () => {
  const { nodes, tryApply, request } = deploy();
  nodes.on(/await-stage/, () => failure('USER_DATA_FAILED'));
  await tryApply(database());
  expect((await request(replace('db-1'))).body.code).toBe('CLUSTER_NOT_READY');
});
