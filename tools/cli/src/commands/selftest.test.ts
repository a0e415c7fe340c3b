import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { BASIC, furtherTrials, UNTRIED } from '../selftest/trials.ts';
import { CLUSTER, drover, fakeApi, operation, problem } from '../testing/fake-api.ts';

vi.mock('node:crypto', async (original) => ({ ...(await original()), randomBytes: (size) => Buffer.alloc(size) }));

const PATH = '/v1/clusters/selftest-000000';
const ending = (id, more = {}) => operation({ id, cluster: 'selftest-000000', state: 'succeeded', ...more });
const failure = {
  code: 'AWS_DENIED',
  message: 'arn:aws:sts::123456789012:assumed-role/Admin/me@corp.example may not.',
};

async function selftest(routes = {}, args = ['--yes']) {
  const api = await fakeApi({
    [`POST ${PATH}/plan`]: { id: 'p', changes: [], cost: { monthly: 38.5, currency: 'USD' } },
    [`PUT ${PATH}`]: ending('made'),
    [`POST ${PATH}/diagnose`]: ending('seen'),
    [`DELETE ${PATH}`]: ending('gone'),
    ...Object.fromEntries(['made', 'seen', 'gone'].map((id) => [`GET ${PATH}/operations/${id}`, ending(id)])),
    [`GET ${PATH}`]: CLUSTER,
    'GET /v1/credentials/selftest-000000': { env: { NOMAD_TOKEN: 'hush', CONSUL_HTTP_TOKEN: 'hush' } },
    ...routes,
  });
  const path = join(api.folder, 'report.json');
  const like = api.file(
    'name: a\ntags: { team: x }\nnetwork: { allowedInboundCidrs: [10.0.0.0/8] }\ngroups: { b: {} }',
  );
  const ran = await drover(['selftest', '--report', path, '--like', like, ...args]);
  return { ...ran, api, report: () => readFileSync(path, 'utf8') };
}

test('it states its cost first, and without a terminal builds nothing unless it has --yes', async () => {
  const { status, stderr, api } = await selftest({}, []);
  expect([status, stderr]).toEqual([2, expect.stringMatching(/0.06 USD an hour[^]*--yes/)]);
  expect(api.called()).toEqual([`POST ${PATH}/plan`]);
  expect(JSON.parse(api.requests[0].body)).toMatchObject({ tags: { team: 'x' }, network: { allowedInboundCidrs: [] } });
});

test('an unknown cost is called unknown, and the report holds no token', async () => {
  const { status, stderr, report } = await selftest({ [`POST ${PATH}/plan`]: { id: 'p', changes: [] } });
  expect([status, stderr]).toEqual([0, expect.stringContaining('cost is unknown')]);
  expect(report()).not.toContain('hush');
});

test('a cluster that fails is diagnosed and deleted, and the report names neither account nor caller', async () => {
  const failed = ending('made', { state: 'failed', failure, caller: 'me@corp.example' });
  const { status, stdout, report, api } = await selftest({ [`GET ${PATH}/operations/made`]: failed });
  expect([status, stdout]).toEqual([
    1,
    expect.stringMatching(/create +FAILED.*AWS_DENIED.*\ndiagnose +ok.*\ndelete +ok/),
  ]);
  expect(api.requests.find(({ route }) => route.startsWith('DELETE')).query).toEqual({ deleteVolumes: 'true' });
  expect(JSON.parse(report()).checks[0].operation.failure.code).toBe('AWS_DENIED');
  expect(report()).not.toMatch(/123456789012|corp.example/);
});

test('when the deletion fails, it ends with the command that deletes', async () => {
  const { status, stderr } = await selftest({ [`DELETE ${PATH}`]: problem(409, 'OPERATION_RUNNING') });
  expect([status, stderr]).toEqual([
    1,
    expect.stringMatching(/costs money.*delete selftest-000000 --yes --delete-volumes\n$/),
  ]);
});

test('a full run states the dearest cost first, goes on after each failure, and judges every assumption', async () => {
  const refused = problem(422, 'INVALID_SPEC', {
    problems: [{ path: ['groups'], message: 'has no room', hint: 'Ask.' }],
  });
  const { status, stderr, report, api } = await selftest(
    {
      [`POST ${PATH}-1/plan`]: refused,
      [`POST ${PATH}-2/plan`]: { id: 'p', changes: [], cost: { monthly: 73, currency: 'USD' } },
      [`POST ${PATH}-3/plan`]: { id: 'p', changes: [], cost: { monthly: 7, currency: 'USD' } },
    },
    ['--yes', '--full'],
  );
  expect([status, stderr]).toEqual([
    1,
    expect.stringMatching(/up to 0.10 USD an hour[^]*network cannot run: groups has no room/),
  ]);
  expect(stderr).toMatch(/delete selftest-000000-2 --yes.*\n.*delete selftest-000000-3 --yes.*\n$/);
  expect(
    api
      .called()
      .slice(0, 1 + furtherTrials().length)
      .filter((route) => !route.endsWith('/plan')),
  ).toEqual([]);
  const results = JSON.parse(report()).assumptions.map(({ result }) => result);
  expect(results.slice(0, 4)).toEqual(['held', 'not tried', 'failed', 'failed']);
  expect(results).toHaveLength(1 + furtherTrials().length + UNTRIED.length);
});

test('a full run reports on exactly the assumptions that the manual calls unconfirmed', () => {
  const page = readFileSync(join(import.meta.dirname, '../../../../docs/reference/tested.md'), 'utf8');
  const rows = [BASIC, ...furtherTrials()].map(({ name, assumption }) => `| ${assumption} | \`${name}\` |`);
  const listed = page.split('## Unconfirmed on AWS')[1].match(/^\| .*\. \|.*/gm);
  expect(listed).toEqual([...rows, ...UNTRIED.map((assumption) => `| ${assumption} | none |`)]);
});
