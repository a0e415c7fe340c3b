import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { apply, asOperator, eventually, example, leaks, ok, reboot, viewOf } from './testing/clusters.ts';
import { ownSecrets } from './testing/own-tokens.ts';
import { startSandbox, type Sandbox } from './testing/sandbox.ts';

const SERVER = 'secrets-server-1';
const PASSWORD = 'seventeen-letters';
const BILLING = readFileSync(example('jobs/billing.nomad.hcl'), 'utf8');

let sandbox: Sandbox;
let run;
beforeAll(async () => {
  sandbox = await startSandbox({ hosts: 'containers' });
  await apply(sandbox, example('vault.yaml'));
  run = await asOperator(sandbox, 'secrets');
});
afterAll(() => sandbox?.stop());

test('a job reads its own secret, and is denied that of another job or namespace', async () => {
  await ok(run(SERVER, `vault kv put -mount=secret default/billing/database password=${PASSWORD}`));
  await ok(run(SERVER, 'nomad namespace apply other'));
  await ok(run(SERVER, 'nomad job run -detach -', BILLING));
  await ok(run(SERVER, 'nomad job run -detach -', BILLING.replace('job "billing"', 'job "shipping"')));
  await ok(run(SERVER, 'nomad job run -detach -namespace other -', BILLING));

  const output = await eventually(() => run(SERVER, 'nomad alloc logs -job billing | grep password'), 60);
  expect(output).toBe(`The password has ${PASSWORD.length} characters\n`);

  const audits = async () => {
    const logs = [1, 2, 3].map((index) => sandbox.exec(`secrets-server-${index}`, 'cat /var/log/vault/audit.log'));
    const lines = (await Promise.all(logs)).flatMap(({ stdout }) => stdout.split('\n').slice(0, -1));
    const reads = lines
      .map((line) => JSON.parse(line))
      .filter(
        ({ type, request, auth }) => type === 'response' && request.path.startsWith('secret/data/') && auth.metadata,
      )
      .map(({ auth: { metadata }, error }) => {
        const outcome = error?.includes('permission denied') ? 'denied' : (error ?? 'read');
        return `${metadata.nomad_namespace}/${metadata.nomad_job_id} ${outcome}`;
      });
    return [...new Set(reads)].sort();
  };
  await expect
    .poll(audits, { timeout: 60_000, interval: 1000 })
    .toEqual(['default/billing read', 'default/shipping denied', 'other/billing denied']);
});

test("neither the operators' root token nor Drover's is readable in AWS or on a server", async () => {
  const { env } = (await sandbox.api('GET', '/v1/credentials/secrets')).body;
  expect(env.VAULT_ADDR).toMatch(/^https:.*:8200$/);
  const tokens = [env.VAULT_TOKEN, (await ownSecrets(sandbox, 'secrets')).vault];
  expect(await leaks(sandbox, tokens)).toEqual([]);
  const search = ['grep', '-rlF', '-D', 'skip', '-f', '-', '/run/drover', '/etc', '/var/lib/drover'];
  expect((await sandbox.exec(SERVER, search, { input: tokens.join('\n') })).stdout).toBe('');
});

test('a backup holds a whole snapshot of Vault', async () => {
  await ok(sandbox.drover(['backup', 'secrets']));
  const { backups } = (await sandbox.api('GET', '/v1/clusters/secrets/backups')).body;
  const whole = { state: 'whole', software: expect.arrayContaining(['vault']) };
  expect(backups).toMatchObject(['request', 'creation'].map((reason) => ({ ...whole, reason })));
});

test('after all three servers reboot, Vault unseals itself and has its data', async () => {
  const servers = (await viewOf(sandbox, 'secrets')).nodes.filter(({ group }) => group === 'server');
  await reboot(sandbox, servers);
  for (const { name } of servers) {
    const read = () => run(name, 'vault kv get -mount=secret -field=password default/billing/database');
    expect(await eventually(read, 60)).toBe(PASSWORD);
  }
  expect(await sandbox.denials()).toEqual([]);
});
