import { parseSpec } from '@drover/core/cluster-file';
import { nodeUserData } from '@drover/core/user-data';
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { symlinkSync } from 'node:fs';
import { join, relative } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { drover, fakeApi, FILE, operation } from '../testing/fake-api.ts';

const EXECUTABLE = join(import.meta.dirname, '..', '..', '..', 'drover');

test('validate needs no API, and prints the defaults with --json', async () => {
  const api = await fakeApi();
  expect((await drover(['validate', api.file()])).stdout).toContain('is valid: web has 1 node in 1 group.');
  expect(JSON.parse((await drover(['validate', api.file(), '--json'])).stdout).hostnames).toEqual({ maxLength: 63 });
  expect(api.called()).toEqual([]);
});

test('"-" reads standard input, whose paths are relative to the working directory', async () => {
  const base = relative('.', (await fakeApi()).file());
  expect((await drover(['validate', '-'], { typed: `extends: ${base}\nname: piped` })).stdout).toBe(
    '<stdin> is valid: piped has 1 node in 1 group.\n',
  );
  expect((await drover(['validate', '-'], { typed: `${FILE}nmae: a` })).stderr).toContain('<stdin>:6: nmae');
  expect((await drover(['validate', '-'], { typed: '#'.repeat(2 ** 20 + 1) })).stderr).toContain('limit of 1 MiB');
});

test.each([
  [[], 'Usage: drover'],
  [['aply'], 'Did you mean apply?'],
  [['validate'], "missing required argument 'file'"],
  [['validate', 'no-such.yaml'], 'no-such.yaml'],
  [['user-data', 'web.yaml'], '--group'],
  [['status', '..'], 'Give a name'],
  [['delete', 'web.yaml', '--yes'], 'not a file'],
])('%j is bad usage', async (args, message) => {
  const api = await fakeApi();
  expect(await drover(args)).toEqual({ status: 2, stdout: '', stderr: expect.stringContaining(message) });
  expect(api.called()).toEqual([]);
});

test('user-data names the groups when it is given another', async () => {
  const api = await fakeApi();
  const result = await drover(['user-data', api.file(), '--group', 'constructor']);
  expect(result).toMatchObject({ status: 2, stderr: expect.stringContaining('Its groups are: app.') });
});

test('the executable works through a link from another folder, and prints compressed user-data byte for byte', async () => {
  const api = await fakeApi();
  const path = api.file(`${FILE}    cloudInit:\n      runcmd: [echo ${randomBytes(50).toString('hex').repeat(200)}]\n`);
  const spec = parseSpec(JSON.parse((await drover(['validate', path, '--json'])).stdout));
  symlinkSync(EXECUTABLE, join(api.folder, 'link'));
  const bytes = execFileSync('./link', ['user-data', 'web.yaml', '--group', 'app', '--standalone'], {
    cwd: api.folder,
  });
  expect(bytes.subarray(0, 2).toString('hex')).toBe('1f8b');
  expect(bytes).toEqual(nodeUserData(spec, 'app', { standalone: true }));
  expect((await drover(['user-data', path, '--group', 'app'], { typed: '' })).stderr).toContain('gunzip');
});

test("sandbox passes on its arguments and the sandbox's exit status", () => {
  const { status, stderr } = spawnSync(EXECUTABLE, ['sandbox', 'no-such-command'], { encoding: 'utf8' });
  expect(status).toBe(2);
  expect(stderr).toContain('no-such-command');
});

test('Ctrl-C detaches from an operation and says how to follow it again', async () => {
  await fakeApi({ 'GET /v1/clusters/web/operations/op-1': operation() });
  const child = spawn(EXECUTABLE, ['operations', 'web', 'op-1', '--follow']);
  onTestFinished(() => child.kill());
  let stderr = '';
  child.stderr.on('data', (chunk) => {
    stderr += chunk;
    if (stderr.includes('Operation op-1') && !child.killed) child.kill('SIGINT');
  });
  expect(await once(child, 'close')).toEqual([130, null]);
  expect(stderr).toMatch(/goes on. To follow it again: .*\/tools\/drover'? operations web op-1 --follow/);
});
