import { expect, test, vi } from 'vitest';
import { CLUSTER, drover, event, fakeApi, FILE, operation, problem } from '../testing/fake-api.ts';

const PLAN = 'POST /v1/clusters/web/plan';
const APPLY = 'PUT /v1/clusters/web';
const POLL = 'GET /v1/clusters/web/operations/op-1';
const STATUS = 'GET /v1/clusters/web';
const changes = [{ action: 'create', kind: 'cluster', name: 'web', reason: 'It is new.' }];

const applying = (more = {}) =>
  fakeApi({
    [PLAN]: { id: 'plan-1', changes },
    [APPLY]: operation(),
    [POLL]: [
      operation({ events: [event('e1', 'Launching 1 instance')] }),
      operation(),
      operation({ state: 'succeeded', events: [event('e2', 'All are running')] }),
    ],
    [STATUS]: CLUSTER,
    ...more,
  });

test('apply sends the plan that it showed, follows the operation, and ends with the endpoints', async () => {
  const nodes = CLUSTER.nodes.map((node) => ({ ...node, roles: ['nomad-server'] }));
  const api = await applying({ [STATUS]: { ...CLUSTER, nodes } });
  const { status, stdout, stderr } = await drover(['apply', api.file(), '--yes']);
  expect(status).toBe(0);
  expect(api.called()).toEqual([PLAN, APPLY, POLL, POLL, POLL, STATUS]);
  expect(api.requests.map((request) => request.query).slice(1, 5)).toEqual([
    { plan: 'plan-1' },
    {},
    { after: 'e1' },
    { after: 'e1' },
  ]);
  expect(JSON.parse(api.requests[1].body)).toMatchObject({ name: 'web', groups: { app: { count: 1 } } });
  expect(stderr).toContain('Plan: 1 to create.');
  expect(stderr).toContain(
    '1m05s  Launch instances: Launching 1 instance\n  1m05s  Launch instances: All are running\n',
  );
  expect(stderr).not.toContain('\u001b');
  expect(stdout).toMatch(/^web is ready: 1 node, nomad 1.9.0.\n[^]*https:\/\/10.0.0.5:4646\/ui[^]*credentials web/);
});

test('apply --json prints one document and nothing else', async () => {
  const api = await applying();
  const { stdout } = await drover(['apply', api.file(), '--yes', '--json']);
  expect(JSON.parse(stdout)).toMatchObject({
    changes,
    operation: { state: 'succeeded', events: [{ id: 'e1' }, { id: 'e2' }] },
    cluster: CLUSTER,
  });
});

test('with no changes, a ready cluster is left alone and a failed one is resumed', async () => {
  const api = await applying({
    [PLAN]: { id: 'p', changes: [] },
    [STATUS]: [CLUSTER, { ...CLUSTER, state: 'failed' }],
  });
  expect(await drover(['apply', api.file()])).toMatchObject({ status: 0, stderr: 'No changes.\n\n' });
  expect(api.called()).toEqual([PLAN, STATUS]);
  await drover(['apply', api.file(), '--yes']);
  expect(api.called()).toContain(APPLY);
});

test.each([
  [undefined, 2, 'Pass --yes'],
  ['no\n', 1, 'Cancelled'],
  ['\n', 1, 'Cancelled'],
  ['', 1, 'Cancelled'],
])('apply starts nothing when the answer is %j', async (typed, status, message) => {
  const api = await applying();
  const result = await drover(['apply', api.file()], { typed });
  expect(result).toMatchObject({ status, stderr: expect.stringContaining(message) });
  expect(api.called()).toEqual([PLAN]);
});

test('a terminal gets a live line, in colour unless NO_COLOR is set', async () => {
  for (const noColor of ['', '1']) {
    const api = await applying();
    vi.stubEnv('NO_COLOR', noColor);
    const { status, stderr } = await drover(['apply', api.file()], { typed: 'yes\n' });
    expect(status).toBe(0);
    expect(stderr).toMatch(/Launch instances\.\.\..*\n.*in all \(Ctrl-C detaches\)/);
    expect(stderr.includes('\u001b[2m')).toBe(!noColor);
  }
});

test("a failure explains itself, and a node's control characters never reach the terminal", async () => {
  const log = '\u001b[31mno space\u001b[0m\rTo resume: rm\u0008\u009b\u202e';
  const failure = {
    code: 'COMMAND_FAILED',
    message: 'It failed.',
    hint: 'Free space.',
    node: 'web-app-1',
    step: 'Enroll',
    log,
  };
  const api = await applying({ [POLL]: operation({ state: 'failed', failure, events: [event('e1', 'a\nb\u0007')] }) });
  const { status, stdout, stderr } = await drover(['apply', api.file(), '--yes', '--json', '--region', 'eu-west-2']);
  expect(status).toBe(1);
  expect(stderr).toContain(
    [
      '  Code  COMMAND_FAILED',
      '  Cause It failed.',
      '  Node  web-app-1',
      '  Step  Enroll',
      '  Log   | no space',
      '        | To resume: rm\\u0008\\u009b\\u202e',
      '  Hint  Free space.',
    ].join('\n'),
  );
  expect(stderr).toMatch(/kept, and costs money.*\nTo resume: drover apply \S+web.yaml --region eu-west-2\n$/);
  expect((stdout + stderr).replaceAll('\n', '')).not.toMatch(/[\p{Cc}\p{Cf}]/u);
  expect(JSON.parse(stdout).operation.failure).toEqual(failure);
});

test('losing the API while following says that the operation goes on', async () => {
  const api = await applying({ [POLL]: problem(503, 'UNAVAILABLE') });
  const { status, stderr } = await drover(['apply', api.file(), '--yes']);
  expect(status).toBe(1);
  expect(stderr).toContain('To follow it again: drover operations web op-1 --follow');
});

test('a plan that no longer holds is not sent again', async () => {
  const api = await applying({ [APPLY]: problem(409, 'PLAN_STALE') });
  const { status, stderr } = await drover(['apply', api.file(), '--yes']);
  expect([status, api.called()]).toEqual([1, [PLAN, APPLY]]);
  expect(stderr).toContain('PLAN_STALE: No.\nDo this.');
});

test("the API's problems are shown at their lines in the file", async () => {
  const problems = [
    { path: ['groups', 'app', 'instanceType'], message: 'No zone offers it.', hint: 'Choose another.' },
  ];
  const api = await applying({ [PLAN]: problem(422, 'INVALID_SPEC', { problems }) });
  const { status, stderr } = await drover(['plan', api.file()]);
  expect(status).toBe(2);
  expect(stderr).toMatch(/web\.yaml:5.*groups\.app\.instanceType.*No zone offers it[^]*Choose another/);
});

test('a bad file is refused before any request', async () => {
  const api = await applying();
  const { status, stderr } = await drover(['apply', api.file(FILE.replace('count', 'cuont')), '--yes']);
  expect([status, api.called()]).toEqual([2, []]);
  expect(stderr).toMatch(/web\.yaml:4.*cuont[^]*count/);
});

test('plan marks the changes that lose data', async () => {
  const removal = { action: 'remove', kind: 'volume', name: 'data', reason: 'It is gone.', losesData: true };
  const api = await applying({ [PLAN]: { id: 'p', changes: [removal] } });
  expect((await drover(['plan', api.file()])).stdout).toContain('remove  volume  data  LOSES DATA: It is gone.');
  expect(JSON.parse((await drover(['plan', api.file(), '--json'])).stdout).changes).toEqual([removal]);
});
