import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { get } from 'node:http';
import { delimiter, dirname, join } from 'node:path';
import { ensureProgram } from '@drover/sandbox/programs/hashicorp';
import { ensureHostTools } from '@drover/sandbox/programs/host-tools';
import { sessionPluginFolder } from '@drover/sandbox/programs/session-plugin';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { openBrowser } from './testing/browser.ts';
import { apply, fileOf, ok } from './testing/clusters.ts';
import { busyboxJob } from './testing/nomad.ts';
import { ROOT, run } from './testing/run.ts';
import { startSandbox, type Sandbox } from './testing/sandbox.ts';

const DROVER = join(ROOT, 'tools/drover');
const NODE = 'shop-server-1';

let sandbox: Sandbox;
let env;
beforeAll(async () => {
  const programs = await Promise.all(
    (['consul', 'nomad', 'vault'] as const).map((it) => ensureProgram(it, console.log)),
  );
  const folders = [...programs.map(dirname), await sessionPluginFolder(console.log), process.env.PATH];
  sandbox = await startSandbox({ hosts: 'containers' });
  env = { ...sandbox.env, PATH: folders.filter(Boolean).join(delimiter), CHECKPOINT_DISABLE: '1' };
  const server = {
    count: 1,
    roles: ['consul-server', 'nomad-server', 'vault-server'],
    volumes: { state: { size: 10 } },
  };
  await apply(sandbox, fileOf(sandbox, { name: 'shop', groups: { server } }));
});
afterAll(() => sandbox?.stop());

const through = (script: string, input?: string) =>
  sandbox.drover(['tunnel', 'shop', '--', 'sh', '-ec', script], { env, input });

test('the stock commands work through a tunnel, and their exit status is passed on', async () => {
  const script = 'nomad job run -detach -; nomad job status; consul members; vault secrets list; exit 5';
  const { status, stdout, stderr } = await through(script, busyboxJob('ledger', 'sleep 600'));
  expect(status, stderr).toBe(5);
  expect(stdout).toMatch(/^ledger +service[^]*^shop-server-1 .* alive[^]*^secret\/ +kv/m);
});

test("a browser shows Nomad's UI, and the tunnel gives nobody a token", async () => {
  const tunnel = spawn(DROVER, ['tunnel', 'shop', '--json'], { env, stdio: ['ignore', 'pipe', 'inherit'] });
  onTestFinished(() => void tunnel.kill());
  const { tunnels } = JSON.parse((await once(tunnel.stdout, 'data')).join(''));
  const uiOf = (name: string) => tunnels.find((one) => one.name === name).ui;
  const ask = async (path: string, headers = {}) =>
    (await once(get(new URL(path, uiOf('nomad')), { headers }), 'response'))[0].resume().statusCode;
  const { NOMAD_TOKEN } = (await sandbox.api('GET', '/v1/credentials/shop')).body.env;
  expect([await ask('/v1/jobs'), await ask('/v1/jobs', { 'x-nomad-token': NOMAD_TOKEN })]).toEqual([403, 200]);

  const browser = await openBrowser();
  onTestFinished(() => browser.close());
  const page = await browser.newPage();
  page.setDefaultTimeout(90_000);
  await page.goto(`${uiOf('nomad')}settings/tokens`);
  await page.getByRole('button', { name: 'Sign Out' }).click();
  await page.getByLabel('Secret ID').fill(NOMAD_TOKEN);
  await page.getByRole('button', { name: /sign in with secret/i }).click();
  await page.getByText('Token Authenticated').waitFor();
  await page.getByRole('link', { name: 'Jobs' }).first().click();
  await page.getByRole('link', { name: 'ledger' }).waitFor();
  if (process.env.DROVER_KEEP_LOGS) await page.screenshot({ path: join(sandbox.directory, 'nomad.png') });
  await page.goto(uiOf('consul'));
  await expect.poll(() => page.title(), { timeout: 60_000 }).toContain('Consul');

  tunnel.kill('SIGINT');
  expect(await once(tunnel, 'exit')).toEqual([0, null]);
});

test("the manual's policy is enough for a tunnel, and a caller without it is told what is missing", async () => {
  const policy = JSON.parse(
    /```json\n([^]*?ssm:StartSession[^]*?)```/.exec(readFileSync(join(ROOT, 'docs/guides/access.md'), 'utf8'))![1]!,
  );
  const managed = [sandbox.outputs.ReadPolicyArn, sandbox.outputs.CredentialsPolicyArn];
  async function tunnelWith(rights) {
    const { accessKeyId, secretAccessKey } = await sandbox.identity(rights);
    const keys = { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey };
    return sandbox.drover(['tunnel', 'shop', '--', 'nomad', 'server', 'members'], { env: { ...env, ...keys } });
  }
  expect(await ok(tunnelWith({ managed, policy }))).toContain(NODE);
  expect(await tunnelWith({ managed })).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('This needs your own ssm:StartSession'),
  });
});

test('shell gives a terminal on the node, in which Ctrl-C ends the command and not the session', async () => {
  await ensureHostTools(['tmux'], console.log);
  const tmux = (...args: string[]) => run(['tmux', '-S', join(sandbox.directory, 'tmux'), ...args], { env });
  onTestFinished(async () => void (await tmux('kill-server')));
  const shows = (text: RegExp) =>
    vi.waitFor(async () => expect(await ok(tmux('capture-pane', '-p'))).toMatch(text), {
      timeout: 60_000,
      interval: 300,
    });
  await ok(
    tmux('new-session', '-d', '-x', '100', '-y', '30', `${DROVER} shell shop ${NODE}; echo "status $?"; sleep 60`),
  );
  await shows(/^#$/m);
  await tmux('send-keys', 'echo "$(hostname) $(stty size)"; sleep 600', 'Enter');
  await shows(new RegExp(`^${NODE} \\d+ 100$`, 'm'));
  await tmux('send-keys', 'C-c');
  await shows(/\^C\n#$/m);
  await tmux('send-keys', 'exit 0', 'Enter');
  await shows(/status 0/);
});
