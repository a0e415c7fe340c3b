import { createHash, createHmac } from 'node:crypto';
import { expect, test, vi } from 'vitest';
import { answer, CLUSTER, drover, fakeApi, problem } from '../testing/fake-api.ts';

const STATUS = 'GET /v1/clusters/web';

/** Signature Version 4, worked out from the request as it arrived. */
function signatureOf({ route, url, headers, body }) {
  const [, scope, names] = /Credential=\w+\/(\S+), SignedHeaders=(\S+),/.exec(headers.authorization);
  const hash = (text) => createHash('sha256').update(text).digest('hex');
  const signed = names.split(';').map((name) => `${name}:${headers[name]}\n`);
  const canonical = [...route.split(' '), url.split('?')[1] ?? '', signed.join(''), names, hash(body)].join('\n');
  const text = ['AWS4-HMAC-SHA256', headers['x-amz-date'], scope, hash(canonical)].join('\n');
  const sign = (key, part) => createHmac('sha256', key).update(part).digest();
  return [...scope.split('/'), text].reduce(sign, 'AWS4secret').toString('hex');
}

test('requests are signed for execute-api, with their query and body', async () => {
  const plan = { id: 'a+b/c= #', changes: [{ action: 'create', kind: 'cluster', name: 'web', reason: '' }] };
  const api = await fakeApi({ 'POST /v1/clusters/web/plan': plan });
  vi.stubEnv('AWS_SESSION_TOKEN', 'session');
  await drover(['apply', api.file(), '--yes']);
  expect(api.requests.map((request) => request.query)).toEqual([{}, { plan: plan.id }]);
  for (const request of api.requests) {
    expect(request.headers.authorization).toMatch(/\/eu-west-1\/execute-api\/.*x-amz-security-token/);
    expect(request.headers.authorization).toContain(`Signature=${signatureOf(request)}`);
  }
});

test('throttling, faults and lost connections are retried', async () => {
  const api = await fakeApi({ [STATUS]: [answer(429), answer(0), problem(503, 'BUSY'), CLUSTER] });
  expect([(await drover(['status', 'web'])).status, api.requests.length]).toEqual([0, 4]);
});

test.each([
  [answer(0), 6, 'could not be reached'],
  [answer(502, '<html>'), 6, 'answered 502'],
  [answer(403, { message: 'Forbidden\nx-amz-security-token:session' }), 1, 'answered 403: Forbidden\nCheck that your'],
  [answer(200, '<html>'), 1, 'DROVER_ENDPOINT'],
  [answer(302), 1, 'DROVER_ENDPOINT'],
])('the answer %j ends in a plain message after %i tries', async (reply, tries, message) => {
  const api = await fakeApi({ [STATUS]: reply });
  expect(await drover(['status', 'web'])).toEqual({ status: 1, stdout: '', stderr: expect.stringContaining(message) });
  expect(api.requests).toHaveLength(tries);
});

test("the endpoint is read from the stack's outputs, with the profile's keys and region", async () => {
  const routes = { [STATUS]: CLUSTER };
  const api = await fakeApi(routes);
  const output = `<member><OutputKey>ApiUrl</OutputKey><OutputValue>${api.endpoint}</OutputValue></member>`;
  const result = `<DescribeStacksResult><Stacks><member><Outputs>${output}</Outputs></member></Stacks></DescribeStacksResult>`;
  routes['POST /'] = `<DescribeStacksResponse>${result}</DescribeStacksResponse>`;
  api.file('[profile ops]\nregion=ap-south-1\naws_access_key_id=OPS\naws_secret_access_key=s\n', 'config');
  for (const name of ['AWS_REGION', 'AWS_ACCESS_KEY_ID']) vi.stubEnv(name, undefined);

  expect((await drover(['status', 'web', '--profile', 'ops', '--stack', 'Blue'])).status).toBe(0);
  expect(api.requests[0].body).toContain('StackName=Blue');
  expect(api.requests[1].headers.authorization).toMatch(/Credential=OPS\/\d+\/ap-south-1\//);
});

test('a stack that is not deployed is bad input, with the way out', async () => {
  const error = '<Error><Code>ValidationError</Code><Message>Stack with id Drover does not exist</Message></Error>';
  await fakeApi({ 'POST /': answer(400, `<ErrorResponse>${error}</ErrorResponse>`) });
  vi.stubEnv('DROVER_ENDPOINT', undefined);
  expect(await drover(['list'])).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/not exist\n.*drover deploy/),
  });
});

test.each([
  ['DROVER_ENDPOINT', 'ftp://127.0.0.1', 'not an https address'],
  ['AWS_REGION', undefined, 'No AWS region'],
  ['AWS_ACCESS_KEY_ID', undefined, 'No AWS credentials'],
])('%s set to %s is explained', async (name, value, message) => {
  const api = await fakeApi();
  vi.stubEnv(name, value);
  expect(await drover(['list'])).toMatchObject({ status: 2, stderr: expect.stringContaining(message) });
  expect(api.called()).toEqual([]);
});

test.each([
  ['status', 'Read'],
  ['plan', 'Plan'],
  ['apply', 'Operate'],
  ['credentials', 'Credentials'],
])('a 403 to %s names the %s policy alone', async (command, policy) => {
  const routes = [STATUS, 'POST /v1/clusters/web/plan', 'GET /v1/credentials/web'];
  const api = await fakeApi(Object.fromEntries(routes.map((route) => [route, answer(403, { message: 'Forbidden' })])));
  const { stderr } = await drover([command, ['plan', 'apply'].includes(command) ? api.file() : 'web']);
  expect(new Set(stderr.match(/Read|Plan|Operate|Credentials/g))).toEqual(new Set([policy]));
});
