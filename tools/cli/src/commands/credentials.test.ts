import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { drover, fakeApi } from '../testing/fake-api.ts';

const files = { NOMAD_CACERT: { name: 'ca.pem', content: 'PEM' } };
const serving = (credentials) => fakeApi({ 'GET /v1/credentials/web': { env: {}, files, ...credentials } });

test('a shell reads the exports back exactly, and the files are private', async () => {
  const token = `a 'b' "c" $(echo d) \`echo e\` \\ ~ *`;
  await serving({ env: { NOMAD_TOKEN: token } });
  const { stdout } = await drover(['credentials', 'web']);
  const script = `${stdout}printenv NOMAD_TOKEN; printenv NOMAD_CACERT`;
  const [value, path] = execFileSync('sh', ['-c', script], { encoding: 'utf8' }).split('\n');
  expect([value, readFileSync(path, 'utf8')]).toEqual([token, 'PEM']);
  expect([statSync(path).mode & 0o777, statSync(dirname(path)).mode & 0o777]).toEqual([0o600, 0o700]);
});

test("a link in the file's place is replaced and not followed", async () => {
  const api = await serving();
  const other = api.file('precious', 'other');
  symlinkSync(other, join(api.folder, 'ca.pem'));
  await drover(['credentials', 'web', '--dir', api.folder]);
  expect([other, join(api.folder, 'ca.pem')].map((path) => readFileSync(path, 'utf8'))).toEqual(['precious', 'PEM']);
});

test.each([
  { env: { 'A;B': 'x' } },
  { env: { TOKEN: 'a\u001b[2Jb' } },
  { files: { CA: { name: '../ca.pem', content: '' } } },
])('nothing is printed or written for %j', async (credentials) => {
  const api = await serving(credentials);
  expect(await drover(['credentials', 'web'])).toMatchObject({ status: 1, stdout: '' });
  expect(existsSync(join(api.folder, 'state'))).toBe(false);
});
