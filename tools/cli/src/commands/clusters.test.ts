import { expect, test } from 'vitest';
import { CLUSTER, drover, event, fakeApi, operation } from '../testing/fake-api.ts';

const STATUS = 'GET /v1/clusters/web';
const DELETE = 'DELETE /v1/clusters/web';
const POLL = 'GET /v1/clusters/web/operations/op-1';
const failure = { code: 'VOLUME_BUSY', message: 'It is busy.', hint: 'Wait.' };

test('status shows nodes, volumes and endpoints', async () => {
  await fakeApi({ [STATUS]: CLUSTER });
  const { stdout } = await drover(['status', 'web']);
  expect(stdout).toMatch(/^web-app-1 +ready +i-1 +10.0.0.5$/m);
  expect(stdout).toMatch(/^data +web-app-1 +vol-1 +keep +\/data +\/dev\/xvdf$/m);
  expect(stdout).toMatch(/^nomad +https:\/\/10.0.0.5:4646 .* the VPC$/m);
  expect(JSON.parse((await drover(['status', 'web', '--json'])).stdout)).toEqual(CLUSTER);
});

test('a cluster that does not exist is bad input', async () => {
  await fakeApi();
  expect(await drover(['status', 'web'])).toEqual({ status: 2, stdout: '', stderr: 'NOT_FOUND: No.\nDo this.\n' });
});

test('list reads every page, past an empty one', async () => {
  const pages = [{ clusters: [CLUSTER], next: 'a' }, { clusters: [], next: 'b' }, { clusters: [{ name: 'db' }] }];
  const api = await fakeApi({ 'GET /v1/clusters': pages });
  expect((await drover(['list'])).stdout).toMatch(/^NAME .*\nweb +ready .*\ndb /);
  expect(api.requests.map((request) => request.query.after)).toEqual([undefined, 'a', 'b']);
});

test('operations shows the history or one of them, and only --follow takes on its exit status', async () => {
  const failed = operation({ state: 'failed', failure, events: [event('e1', 'Launching')] });
  await fakeApi({ 'GET /v1/clusters/web/operations': { operations: [failed] }, [POLL]: failed });
  expect((await drover(['operations', 'web'])).stdout).toMatch(/op-1 +apply +failed .* VOLUME_BUSY/);
  expect(await drover(['operations', 'web', 'op-1'])).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/Launching[^]*Code {2}VOLUME_BUSY/),
  });
  expect((await drover(['operations', 'web', '--follow'])).status).toBe(1);
});

const deleting = (end) =>
  fakeApi({ [STATUS]: CLUSTER, [DELETE]: operation(), [POLL]: operation({ kind: 'delete', ...end }) });

test('delete wants the name typed, and lists what was kept', async () => {
  const kept = [{ kind: 'volume', id: 'vol-1', name: 'data', reason: 'It is retained.' }];
  const api = await deleting({ state: 'succeeded', kept });
  expect((await drover(['delete', 'web'])).status).toBe(2);
  expect((await drover(['delete', 'web'], { typed: 'yes\n' })).status).toBe(1);
  expect(api.called()).not.toContain(DELETE);

  const { status, stdout, stderr } = await drover(['delete', 'web'], { typed: 'web\n' });
  expect(status).toBe(0);
  expect(stderr).toContain('terminates 1 node of web, deletes 0 volumes and keeps 1');
  expect(stdout).toMatch(/web is deleted[^]*volume +vol-1 +data +It is retained/);
  expect(api.requests.find((request) => request.route === DELETE).query).toEqual({});
});

test('a delete that fails says how to resume it with the same flags', async () => {
  const api = await deleting({ state: 'failed', failure, deleteVolumes: true });
  const { status, stderr } = await drover(['delete', 'web', '--yes', '--delete-volumes']);
  expect([status, api.requests[0].query]).toEqual([1, { deleteVolumes: 'true' }]);
  expect(stderr).toContain('To resume: drover delete web --delete-volumes');
});
