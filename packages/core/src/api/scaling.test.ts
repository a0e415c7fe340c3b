import { expect, test } from 'vitest';
import { deployWith } from '../testing/deploy.ts';

const web = (more = {}) => ({ groups: { web: { autoscale: { min: 1, max: 4 }, disposable: true, ...more } } });
const to = (count: number, more = '') => `POST /v1/clusters/shop/groups/web/scale?count=${count}${more}`;
const namesIn = ({ nodes }) => nodes.map(({ name }) => name.replace('shop-web-', '')).join();

test('a group keeps the size that it was given through a plan and an apply', async () => {
  const { succeed, status, plan, apply } = await deployWith(web());
  expect((await succeed(to(3))).messages[0]).toBe('Group web gets 2 more nodes: tester has asked for 3');
  expect((await plan(web())).changes).toEqual([]);
  await apply(web({ tags: { team: 'a' } }));
  expect(await status()).toMatchObject({
    state: 'ready',
    scaling: { groups: [{ name: 'web', size: 3, min: 1, max: 4 }] },
  });
  await succeed(to(1));
  expect(namesIn(await status())).toBe('1');
});

test('a group that goes from count to autoscale keeps its nodes', async () => {
  const { apply, status } = await deployWith({ groups: { web: { count: 3, disposable: true } } });
  const { nodes } = await status();
  await apply(web());
  expect((await status()).nodes.map(({ instanceId }) => instanceId)).toEqual(nodes.map(({ instanceId }) => instanceId));
});

test('machines whose root disks may hold data go only with consent', async () => {
  const { succeed, request, status } = await deployWith(web({ disposable: false }));
  await succeed(to(2));
  expect((await request(to(1))).body.code).toBe('CONSENT_NEEDED');
  await succeed(to(1, '&allowRemove=true'));
  expect(namesIn(await status())).toBe('1');
});

test('the same request again gets the same operation, and another is told what to wait for', async () => {
  const { start, request } = await deployWith(web());
  const { id } = await start(to(2));
  expect((await start(to(2))).id).toBe(id);
  expect((await request(to(3))).body).toMatchObject({ code: 'OPERATION_RUNNING', waitFor: id });
});

test('without capacity the group stays as it was, and its status says why', async () => {
  const { aws, attempt, status, plan } = await deployWith(web());
  aws.refuse('RunInstances', 'InsufficientInstanceCapacity', { times: Infinity });
  expect((await attempt(to(3))).failure.code).toBe('NO_CAPACITY');
  const view = await status();
  expect([view.state, namesIn(view), (await plan(web())).changes]).toEqual(['ready', '1', []]);
  expect(view.scaling.groups[0].backOff.reason).toMatch(/^NO_CAPACITY: EC2 has no room/);
});

test('the check of demand removes the nodes of a scaling that was cut off', async () => {
  const { start, runUntil, abort, checkDemand, finish, status } = await deployWith(web());
  await start(to(3));
  await runUntil('Enroll nodes');
  abort();
  await checkDemand();
  expect(await finish()).toMatchObject({ kind: 'scale', caller: 'drover', state: 'succeeded' });
  expect(namesIn(await status())).toBe('1');
});

test('the schedule of that check is on only while a cluster has autoscale', async () => {
  const { aws, apply, check, checkDemand } = await deployWith(web());
  const rules = aws.eventBridge.enabledRules;
  expect(rules.size).toBe(1);
  rules.clear();
  await check();
  await checkDemand();
  expect(rules.size).toBe(1);
  await apply({ groups: { web: { count: 1, disposable: true } } });
  await checkDemand();
  await check();
  expect(rules.size).toBe(0);
});
