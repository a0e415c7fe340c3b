import { expect, test } from 'vitest';
import { CLUSTER, drover, fakeApi, operation } from '../testing/fake-api.ts';

const PLAN = 'POST /v1/clusters/web/plan';
const APPLY = 'PUT /v1/clusters/web';
const POLL = 'GET /v1/clusters/web/operations/op-1';
const changes = [
  { action: 'replace', kind: 'node', name: 'web-app-1', reason: 'image changed', needs: ['allow-replace'] },
];
const changing = (more = {}) =>
  fakeApi({
    [PLAN]: { id: 'plan-1', changes },
    [APPLY]: operation(),
    [POLL]: operation({ state: 'succeeded' }),
    'GET /v1/clusters/web': CLUSTER,
    ...more,
  });

test('a plan that needs consent names the flag, and starts nothing without it', async () => {
  const api = await changing();
  expect(await drover(['apply', api.file(), '--yes'])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('again with --allow-replace'),
  });
  expect(api.called()).toEqual([PLAN]);
});

test('a pipeline sees changes by exit status 3, and applies the very plan that it saved', async () => {
  const api = await changing({
    [PLAN]: [
      { id: 'plan-1', changes },
      { id: 'plan-2', changes: [] },
    ],
  });
  const file = api.file();
  const saved = `${file}.plan`;
  expect((await drover(['plan', file, '--upgrade', '--out', saved, '--detailed-exit-code'])).status).toBe(3);
  expect((await drover(['apply', file, '--plan', saved, '--allow-replace'])).status).toBe(0);
  expect(api.requests[1]).toMatchObject({ query: { plan: 'plan-1', upgrade: 'true', allowReplace: 'true' } });
  expect((await drover(['plan', file, '--detailed-exit-code'])).status).toBe(0);
  expect((await drover(['apply', file, '--plan', file])).status).toBe(2);
});

test('cancel succeeds when the operation ends as cancelled', async () => {
  const failure = { code: 'CANCELLED', message: '', hint: 'Apply again.' };
  const api = await changing({
    'POST /v1/clusters/web/cancel': operation(),
    [POLL]: operation({ state: 'failed', failure }),
  });
  expect(await drover(['cancel', 'web', '--now'])).toMatchObject({ status: 0, stdout: 'Cancelled. Apply again.\n' });
  expect(api.requests[0].query).toEqual({ now: 'true' });
});

test('volumes deletes only the kept volumes that it is given', async () => {
  const volumes = ['vol-1', 'vol-2'].map((volumeId) => ({
    volumeId,
    cluster: 'web',
    name: 'web-app-1/data',
    keptAt: '',
  }));
  const api = await fakeApi({ 'GET /v1/volumes': { volumes }, 'DELETE /v1/volumes/web/vol-2': volumes[1] });
  expect((await drover(['volumes', '--yes', '--delete', 'vol-2', 'vol-3'])).status).toBe(2);
  expect((await drover(['volumes', '--yes', '--delete', 'vol-2'])).stdout).toBe('vol-2 is deleted.\n');
  expect(api.called().filter((call) => call.startsWith('DELETE'))).toEqual(['DELETE /v1/volumes/web/vol-2']);
});
