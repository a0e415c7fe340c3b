import { expect, test } from 'vitest';
import { drover, fakeApi } from '../testing/fake-api.ts';

const ROLE = '/v1/credentials/web/roles/developer/tokens';
const STARTED = { id: '1-a', cluster: 'web', kind: 'tokens', state: 'running', startedAt: '2026-01-01T00:00:00Z' };
const TOKEN = { id: '7-b', roles: ['developer'], holder: 'ada', source: 'aws', expiresAt: '2026-01-01T08:00:00.5Z' };

const endingWith = (work: string, tokens: object[]) =>
  fakeApi({
    [`POST /v1/clusters/web/tokens/${work}`]: STARTED,
    'GET /v1/clusters/web/operations/1-a': { ...STARTED, state: 'succeeded', events: [], tokens },
  });

test("`credentials --role` waits for its tokens, and calls only the role's routes", async () => {
  await fakeApi({
    [`POST ${ROLE}`]: STARTED,
    [`GET ${ROLE}/1-a`]: [STARTED, { state: 'succeeded', credentials: { env: { NOMAD_TOKEN: 'brief' }, files: {} } }],
  });
  const { status, stdout } = await drover(['credentials', 'web', '--role', 'developer']);
  expect([status, stdout]).toEqual([0, expect.stringMatching(/^export NOMAD_TOKEN='?brief'?\n$/)]);
});

test('the tokens of one request share a row', async () => {
  await endingWith(
    'list',
    ['consul', 'nomad'].map((software) => ({ ...TOKEN, software })),
  );
  expect((await drover(['tokens', 'web'])).stdout).toMatch(/^ID .*\n7-b +developer +consul,nomad +aws +\S+00Z +ada\n$/);
});

test('a revocation that matches nothing fails', async () => {
  await endingWith('revoke', []);
  const result = await drover(['tokens', 'web', '--revoke', '--holder', 'adda']);
  expect(result).toMatchObject({ status: 1, stderr: expect.stringContaining('none was revoked') });
});

test.each([
  'tokens web --revoke',
  'tokens web --all',
  'tokens web --revoke --all --role developer',
  'credentials web --lifetime 1h',
  'credentials web --role developer --joining',
  'credentials web --role ../admin',
  'tunnel web --role developer --to web-1:22',
])('`%s` is refused before any request', async (line) => {
  const { requests } = await fakeApi({});
  expect([(await drover(line.split(' '))).status, requests]).toEqual([2, []]);
});
