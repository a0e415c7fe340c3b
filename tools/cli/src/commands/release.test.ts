import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { CLUSTER, drover, fakeApi, operation } from '../testing/fake-api.ts';

const RELEASE = 'POST /v1/credentials/web/release';
const READY = {
  stage: 'ready',
  receipt: 'op-1.abc',
  resources: 3,
  credentials: { env: { NOMAD_TOKEN: "it's" }, files: { NOMAD_CACERT: { name: 'ca.pem', content: 'CA' } } },
  files: { 'ca-key.pem': 'KEY', 'terraform/imports.tf': 'import {}' },
  notes: { ended: ['Backups.'], expiries: [{ what: 'The CA', at: '2036-01-01T00:00:00Z' }], needs: [], advice: [] },
};

async function releasing(files: object, state = 'ready') {
  const api = await fakeApi({
    'GET /v1/clusters/web': { ...CLUSTER, state },
    [RELEASE]: operation({ kind: 'release' }),
    [`${RELEASE}/files`]: [{ stage: 'listing' }, files],
    'GET /v1/clusters/web/operations/op-1': operation({ kind: 'release', state: 'succeeded' }),
  });
  const receipts = () => api.requests.flatMap(({ query }) => query.receipt ?? []);
  return { ...api, dir: join(api.folder, 'out'), receipts };
}

test('release writes private files, then sends the receipt, and says what expires', async () => {
  const { dir, receipts } = await releasing(READY);
  const { status, stdout } = await drover(['release', 'web', '--dir', dir], { typed: 'web\n' });
  expect([status, receipts()]).toEqual([0, ['op-1.abc']]);
  expect(stdout).toContain('The CA: 2036-01-01');
  expect(readFileSync(join(dir, 'credentials.sh'), 'utf8')).toBe(
    `export NOMAD_TOKEN='it'\\''s'\nexport NOMAD_CACERT=${dir}/ca.pem\n`,
  );
  for (const name of ['ca-key.pem', 'terraform/imports.tf']) expect(statSync(join(dir, name)).mode & 0o777).toBe(0o600);
});

test('release starts nothing without a yes, or for a folder that has files or cannot be made', async () => {
  const { dir, folder, file, called } = await releasing(READY);
  expect((await drover(['release', 'web', '--dir', dir])).status).toBe(2);
  for (const bad of [file(), folder, join(dir, 'deep')])
    expect((await drover(['release', 'web', '--yes', '--dir', bad])).status).toBe(2);
  expect(called()).not.toContain(RELEASE);
});

test.each([
  ['that cannot be written', 'x'.repeat(300)],
  ['that exists by then', 'terraform'],
  ['outside the folder', '../key'],
])('with a file %s, release sends no receipt and leaves no secret', async (_, name) => {
  const { dir, receipts } = await releasing({ ...READY, files: { ...READY.files, [name]: '' } });
  expect((await drover(['release', 'web', '--yes', '--dir', dir])).status).toBe(1);
  expect([receipts(), readdirSync(dir)]).toEqual([[], []]);
});

test('a release that was confirmed before is finished, and its files are left alone', async () => {
  const { folder, file } = await releasing({ stage: 'over' }, 'releasing');
  const key = file('KEY', 'ca-key.pem');
  expect((await drover(['release', 'web', '--dir', folder])).stdout).toContain('web is released');
  expect(readFileSync(key, 'utf8')).toBe('KEY');
});
