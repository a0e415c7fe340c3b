import { createReplyKey, loadReplyKey, seal } from '@drover/core/crypto';
import { createPublicKey, X509Certificate } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { sha256Of } from '../copies/files.ts';
import { CLUSTER, drover, fakeApi, operation } from '../testing/fake-api.ts';

const [mine, other] = (await Promise.all([createReplyKey(), createReplyKey()])).map(loadReplyKey);
const pemOf = ({ privateKey }) => privateKey.export({ type: 'pkcs8', format: 'pem' }).toString();
const CERTIFICATE = new X509Certificate(Buffer.from(mine.certificate, 'base64')).toString();
const ID = '20260101000000000-ab';
const MANIFEST = { sha256: sha256Of(Buffer.from('sealed')), bytes: 6 };
const INDEX = {
  format: 1,
  source: { account: '1', region: 'eu-west-1', stack: 'Drover' },
  backup: {
    ...{ id: ID, cluster: 'web', clusterId: 'c', takenAt: '2026-01-01T00:00:00.000Z' },
    ...{ versions: {}, software: [], files: { manifest: MANIFEST } },
  },
  file: { name: 'web', backups: { copyTo: { bucket: 'far' } } },
  secrets: {
    ...{ format: 1, seed: Buffer.alloc(32).toString('base64') },
    ...{ authority: { certificate: '', privateKey: '' }, replyKey: { privateKey: '' } },
  },
};
const sealed = (index: object) => seal(Buffer.from(JSON.stringify(index)), createPublicKey(mine.privateKey));

/** Runs an export from a fake API, which then takes a restore. */
async function exporting(served = 'sealed') {
  const routes = {};
  const api = await fakeApi(routes);
  const file = { name: 'manifest', url: `${api.endpoint}/object`, ...MANIFEST };
  Object.assign(routes, {
    'POST /v1/credentials/web/export': {
      id: ID,
      index: sealed(INDEX).toString('base64'),
      files: [file],
      notes: ['Mind.'],
    },
    'GET /object': served,
    'PUT /object': '',
    'POST /v1/clusters/web/restore/plan': { id: 'plan-1', changes: [] },
    'PUT /v1/clusters/web/import': { id: ID, uploads: [file] },
    'POST /v1/clusters/web/restore': operation(),
    'GET /v1/clusters/web/operations/op-1': operation({ state: 'succeeded' }),
    'GET /v1/clusters/web': CLUSTER,
  });
  const [folder, key] = [join(api.folder, 'copies'), api.file(pemOf(mine) + CERTIFICATE, 'both.pem')];
  const result = await drover(['backups', 'web', '--export', folder, '--recipient', key]);
  const restore = (given = key) => drover(['restore', 'web', '--from', folder, '--key', given, '--yes']);
  return { api, folder, result, restore, pathOf: (name: string) => join(folder, ID, name) };
}

test('an export is restored, past a newer one that is unfinished, and no request holds the private key', async () => {
  const { api, folder, result, restore } = await exporting();
  expect(result).toMatchObject({
    status: 0,
    stdout: `${join(folder, ID)}\n`,
    stderr: expect.stringContaining('Mind.'),
  });
  mkdirSync(join(folder, '20260102000000000-cd'));
  expect(await restore()).toMatchObject({
    status: 0,
    stderr: expect.stringMatching(/-cd is unfinished.*copyTo is left out/s),
  });
  const bodyOf = (route: string) => api.requests.find((one) => one.route === route).body;
  expect(bodyOf('PUT /object')).toBe('sealed');
  expect(JSON.parse(bodyOf('POST /v1/clusters/web/restore')).file).toEqual({ name: 'web', backups: {} });
  expect(JSON.stringify(api.requests)).not.toContain(pemOf(mine).split('\n')[10]);
});

test('an export of a damaged backup fails, and leaves no index', async () => {
  const { api, result } = await exporting('changed');
  expect(result).toMatchObject({ status: 1, stderr: expect.stringContaining('is damaged') });
  expect(readdirSync(api.folder, { recursive: true }).join()).not.toContain('.cms');
});

function flip(path: string) {
  const content = readFileSync(path);
  content[Math.max(0, content.length - 40)] ^= 1;
  writeFileSync(path, content);
}

test.each([
  ['a changed file', 'COPY_DAMAGED', ({ pathOf }) => flip(pathOf('manifest.cms'))],
  ['a missing file', 'COPY_DAMAGED', ({ pathOf }) => rmSync(pathOf('manifest.cms'))],
  ['a changed index', 'COPY_DAMAGED', ({ pathOf }) => flip(pathOf('index.cms'))],
  ['a cut index', 'COPY_DAMAGED', ({ pathOf }) => writeFileSync(pathOf('index.cms'), sealed(INDEX).subarray(0, 500))],
  ['a missing index', 'COPY_NOT_FOUND', ({ pathOf }) => rmSync(pathOf('index.cms'))],
  ['a newer format', 'FORMAT_TOO_NEW', ({ pathOf }) => writeFileSync(pathOf('index.cms'), sealed({ format: 2 }))],
  ['another key', 'WRONG_KEY', ({ api }) => api.file(pemOf(other), 'other.key')],
  ['a certificate for a key', 'WRONG_KEY', ({ api }) => api.file(CERTIFICATE, 'only.pem')],
])('%s is refused as %s before any request', async (_, code, spoil) => {
  const copy = await exporting();
  const key = spoil(copy);
  copy.api.requests.length = 0;
  expect(await copy.restore(key)).toMatchObject({ status: 2, stderr: expect.stringContaining(code) });
  expect(copy.api.called()).toEqual([]);
});
