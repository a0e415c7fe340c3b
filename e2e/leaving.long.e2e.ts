import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { apply, eventually, fileOf, ok } from './testing/clusters.ts';
import { busyboxJob } from './testing/nomad.ts';
import { run } from './testing/run.ts';
import { startSandbox, type Sandbox } from './testing/sandbox.ts';

// Consul, Nomad, Vault and Docker are real here. AWS is the sandbox's stand-in.
let sandbox: Sandbox;
beforeAll(async () => void (sandbox = await startSandbox({ hosts: 'containers' })));
afterAll(() => sandbox?.stop());

const NODE = 'gone-server-1';
const WEB = busyboxJob('web', 'echo still here >/tmp/index.html; exec httpd -f -p 8080 -h /tmp');
const UNSEALED = 'vault token lookup -format=json';

test('a released cluster serves its job, and takes the tokens and keys that were written', async () => {
  const groups = {
    server: { count: 1, roles: ['consul-server', 'nomad-server', 'vault-server'] },
    client: { count: 1, roles: ['nomad-client'] },
  };
  await apply(sandbox, fileOf(sandbox, { version: 1, name: 'gone', nomad: { jobs: [{ content: WEB }] }, groups }));
  const folder = join(sandbox.directory, 'released');
  await ok(sandbox.drover(['release', 'gone', '--yes', '--dir', folder]));
  await ok(sandbox.drover(['sandbox', 'check']));
  expect((await sandbox.drover(['status', 'gone'])).stderr).toContain('CLUSTER_NOT_FOUND');

  // The operator works on the node, with the files at the paths that credentials.sh names.
  const read = (name: string) => readFileSync(join(folder, name), 'utf8');
  for (const name of ['credentials.sh', 'ca.pem'])
    await ok(sandbox.exec(NODE, `mkdir -p ${folder} && cat >${folder}/${name}`, { input: read(name) }));
  const on = (script: string) => sandbox.exec(NODE, `set -e; . ${folder}/credentials.sh; ${script}`);

  expect(await ok(sandbox.exec('gone-client-1', 'curl -fsS http://127.0.0.1:8080/'))).toBe('still here\n');
  expect(await ok(on('nomad acl token self'))).toContain('management');
  expect(await ok(on('consul kv put mine yes >/dev/null; consul kv get mine'))).toBe('yes\n');
  expect(await ok(on('consul keyring -list'))).toContain(read('consul-gossip-key').trim());

  await ok(on('systemctl restart vault'));
  await eventually(() => on(UNSEALED), 60);
  const { nonce } = JSON.parse(await ok(on('vault operator generate-root -init -format=json')));
  const given = [];
  for (const key of read('vault-recovery-keys').split('\n').slice(0, 3))
    given.push(JSON.parse(await ok(on(`vault operator generate-root -format=json -nonce=${nonce} '${key}'`))));
  expect(given.map(({ complete }) => complete)).toEqual([false, false, true]);

  const signing = `openssl req -new -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout /dev/null -subj /CN=mine |
    openssl x509 -req -CA ca.pem -CAkey ca-key.pem -set_serial 1`;
  const input = await ok(run(['bash', '-c', signing], { cwd: folder }));
  expect(
    await ok(sandbox.exec(NODE, 'set -a; . /etc/drover/node.env; openssl verify -CAfile $NOMAD_CACERT', { input })),
  ).toContain('OK');
});
