import { expect, test } from 'vitest';
import { CLUSTER, drover, fakeApi, operation, problem } from './testing/fake-api.ts';

const [PLAN, APPLY] = ['POST /v1/clusters/web/plan', 'PUT /v1/clusters/web'];
const SCALE = 'POST /v1/clusters/web/groups/app/scale';
const changes = [{ action: 'update', kind: 'cluster', name: 'web', reason: 'tags changed' }];
const scaling = (state: string) => operation({ id: 'op-0', kind: 'scale', state });
const busy = problem(409, 'OPERATION_RUNNING', { waitFor: 'op-0' });
const routes = {
  'GET /v1/clusters/web/operations/op-0': [scaling('running'), scaling('running'), scaling('failed')],
  'GET /v1/clusters/web/operations/op-1': operation({ state: 'succeeded' }),
  'GET /v1/clusters/web': CLUSTER,
};

test("apply waits for Drover's own operation, before the plan or after it, and plans again", async () => {
  const plans = [
    { id: 'a', changes, waitFor: 'op-0' },
    { id: 'b', changes },
    { id: 'c', changes },
  ];
  const api = await fakeApi({ ...routes, [PLAN]: plans, [APPLY]: [busy, operation()] });
  const { status, stderr } = await drover(['apply', api.file(), '--yes']);
  expect([status, stderr]).toEqual([0, expect.stringContaining('Waiting for operation op-0 (scale) to end')]);
  expect(api.requests.filter(({ route }) => route === APPLY).map(({ query }) => query.plan)).toEqual(['b', 'c']);
});

test("apply does not wait for another person's operation", async () => {
  const api = await fakeApi({ [PLAN]: { id: 'a', changes }, [APPLY]: problem(409, 'OPERATION_RUNNING') });
  expect((await drover(['apply', api.file(), '--yes'])).status).toBe(1);
});

test('scale waits too, takes 0, and refuses what is no number', async () => {
  const api = await fakeApi({ ...routes, [SCALE]: [busy, operation()] });
  expect(await drover(['scale', 'web', 'app', '0'])).toMatchObject({
    status: 0,
    stdout: 'Group app of web has 0 nodes.\n',
  });
  expect(api.requests[0].query).toEqual({ count: '0' });
  expect((await drover(['scale', 'web', 'app', '2.5'])).status).toBe(2);
});
