import { mkdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { EXAMPLES } from './examples.ts';
import { refuse } from './refusal.ts';
import { drover, fakeApi, FILE, operation, problem } from './testing/fake-api.ts';

const refusalOf = async (...args) => {
  const { status, stdout } = await drover([...args, '--json']);
  return { exit: status, ...JSON.parse(stdout) };
};

test.each(Object.keys(EXAMPLES))('with --json, %s refuses bad usage in JSON', async (command) => {
  await fakeApi();
  expect(await refusalOf(command, '--no-such-flag')).toMatchObject({ exit: 2, code: 'BAD_INPUT' });
});

test("the API's refusal is printed as it came, and still told on standard error", async () => {
  await fakeApi({ 'POST /v1/clusters/web/backups': problem(409, 'OPERATION_RUNNING') });
  const { status, stdout, stderr } = await drover(['backup', 'web', '--json']);
  expect(JSON.parse(stdout)).toEqual({ status: 409, code: 'OPERATION_RUNNING', title: 'No.', hint: 'Do this.' });
  expect([status, stderr]).toEqual([1, 'OPERATION_RUNNING: No.\nDo this.\n']);
});

test("a file's problems come with their lines, whether the CLI or the API has found them", async () => {
  const problems = [{ path: ['groups', 'app', 'instanceType'], message: 'is not offered', hint: 'Choose another.' }];
  const api = await fakeApi({ 'POST /v1/clusters/web/plan': problem(422, 'INVALID_SPEC', { problems }) });
  const file = api.file();
  const invalid = { exit: 2, code: 'INVALID_SPEC' };
  expect(await refusalOf('plan', file)).toMatchObject({ ...invalid, problems: [{ ...problems[0], file, line: 5 }] });
  expect(await refusalOf('validate', api.file(`${FILE}    cuont: 2\n`))).toMatchObject({
    ...invalid,
    problems: [{ line: 6, field: 'groups.app.cuont' }],
  });
});

test('a plan that lacks a consent is refused with the code that the API would give', async () => {
  const changes = [
    { action: 'remove', kind: 'node', name: 'web-app-2', reason: 'count is 1', needs: ['allow-remove'] },
  ];
  const api = await fakeApi({ 'POST /v1/clusters/web/plan': { id: 'plan', changes } });
  expect(await refusalOf('apply', api.file(), '--yes')).toMatchObject({ exit: 2, code: 'CONSENT_NEEDED' });
});

test('a failed operation is the one document that is printed', async () => {
  const failed = operation({ kind: 'backup', state: 'failed', failure: { code: 'AWS_ERROR' } });
  await fakeApi({ 'POST /v1/clusters/web/backups': operation(), 'GET /v1/clusters/web/operations/op-1': failed });
  expect(await refusalOf('backup', 'web')).toMatchObject({ exit: 1, id: 'op-1', failure: { code: 'AWS_ERROR' } });
});

test("a --json that belongs to the user's command asks for nothing", async () => {
  await fakeApi();
  expect(await drover(['exec', 'web', '--', 'lsblk', '--json'])).toMatchObject({ status: 2, stdout: '' });
});

test.each([
  [['aply'], 'Did you mean apply? Add'],
  [['status', 'web', '--jsno'], 'Did you mean --json? Add'],
  [['list', '--regoin=x'], 'Did you mean --region? Add'],
  [['destroy'], "'destroy'\nAdd --help"],
  [['create'], "'create'\nAdd --help"],
  [['apply', 'web.yaml', '--force'], "'--force'\nAdd --help"],
])('%j is offered only a near name', async (args, text) => {
  expect((await drover(args)).stderr).toContain(text);
});

test("what the operating system refuses gets no stack trace, and a fault of Drover's does", async () => {
  const file = (await fakeApi()).file();
  const toldOf = (work) => {
    const notes = [];
    try {
      work();
    } catch (error) {
      refuse({ note: (text) => notes.push(text) }, error);
    }
    return notes[0];
  };
  expect(toldOf(() => mkdirSync(`${file}/below`))).toBe(`ENOTDIR: not a directory, mkdir '${file}/below'`);
  expect(toldOf(() => undefined.length)).toMatch(/^TypeError.*\n +at /);
});
