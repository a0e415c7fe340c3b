import { expect, test } from 'vitest';
import { deployWith } from '../testing/deploy.ts';
import { database, consulCluster } from '../testing/files.ts';

test('a deleted cluster leaves no secret or record, but for its history', async () => {
  const { aws, succeed, request, get } = await deployWith(database());
  await succeed('DELETE /v1/clusters/shop');
  expect((await request('GET /v1/clusters/shop')).status).toBe(404);
  expect(aws.ssm.values.size).toBe(0);
  expect(aws.dynamodb.keys().filter((key) => /^(clusters |inventory#|software#)/.test(key))).toEqual([]);
  expect((await get('/v1/clusters/shop/operations')).operations.map(({ kind }) => kind)).toEqual(['delete', 'apply']);
});

test('the secrets stay, and are listed, while a kept state volume needs them', async () => {
  const volumes = { state: { size: 10, mount: '/state' } };
  const { aws, succeed } = await deployWith(consulCluster({ count: 1, volumes }, { count: 0 }));
  const { kept } = await succeed('DELETE /v1/clusters/shop');
  const [{ id, reason }] = kept.filter(({ kind }) => kind === 'secrets');
  expect([...aws.ssm.values.keys()]).toEqual([id, id.replace(/root$/, 'issued')]);
  expect(reason).toContain('`issued` beside it');
});
