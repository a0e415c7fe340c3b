import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { applyThroughApi, asOperator, eventually, fileOf, ok } from './testing/clusters.ts';
import { allowCopies, copiesOf, COPY_TO, copyNewest, keyPair, loseRegion } from './testing/copies.ts';
import { busyboxJob } from './testing/nomad.ts';
import { startSandbox, type Sandbox } from './testing/sandbox.ts';

// Consul, Nomad, Vault and the disks are real here. The other region is the sandbox's stand-in.

const [SERVER, CLIENT] = ['far-server-1', 'far-client-1'];
const clusterWith = (cidr: string, ...more: string[]) => ({
  name: 'far',
  network: { create: { cidr, zones: 1 } },
  groups: {
    server: { count: 1, roles: ['consul-server', 'nomad-server', ...more] },
    client: { count: 1, roles: ['nomad-client'], volumes: { data: { size: 1, mount: '/data', backup: true } } },
  },
});
const JOB = busyboxJob('page', 'mkdir /www; echo served >/www/index.html; exec httpd -f -p 8080 -h /www');

const folder = mkdtempSync(join(tmpdir(), 'drover-copies-'));
const { key, certificate } = keyPair(folder, 'copies');
let sandbox: Sandbox;
/** This has the first cluster's tokens, which all later ones must accept. */
let tokens: string;
const run = (node: string, script: string) =>
  sandbox.exec(node, `set -euo pipefail -a; . /etc/drover/node.env; ${tokens}; ${script}`);

beforeAll(async () => {
  sandbox = await startSandbox({ hosts: 'containers' });
  await allowCopies(sandbox, 'far', certificate);
  await applyThroughApi(sandbox, { ...clusterWith('10.40.0.0/16', 'vault-server'), backups: { copyTo: COPY_TO } });
  const operator = await asOperator(sandbox, 'far');
  await ok(operator(SERVER, 'nomad job run -detach -', JOB));
  const mine = 'nomad acl token create -type management -name mine -t "{{.SecretID}}"';
  const shown = `echo "CONSUL_HTTP_TOKEN=$CONSUL_HTTP_TOKEN VAULT_TOKEN=$VAULT_TOKEN NOMAD_TOKEN=$NOMAD_TOKEN MINE=$(${mine})"`;
  tokens = (await ok(operator(SERVER, shown))).trim();
  await ok(
    run(SERVER, 'consul kv put word kept; nomad var put words word=kept; vault kv put -mount=secret words word=kept'),
  );
  await ok(run(CLIENT, 'echo kept >/data/word; sync'));
  await eventually(() => run(CLIENT, 'curl -fsS -m 5 http://127.0.0.1:8080/'), 60);
  await ok(sandbox.drover(['backup', 'far']));
  await ok(sandbox.drover(['backups', 'far', '--export', join(folder, 'export'), '--recipient', certificate]));
  await copyNewest(sandbox, 'far');
});
afterAll(async () => {
  await sandbox?.stop();
  rmSync(folder, { recursive: true });
});

async function expectKeysJobsAndTokens() {
  expect(await eventually(() => run(CLIENT, 'curl -fsS -m 5 http://127.0.0.1:8080/'), 60)).toBe('served\n');
  expect(await ok(run(SERVER, 'consul kv get word'))).toBe('kept\n');
  for (const token of ['$NOMAD_TOKEN', '$MINE'])
    expect((await ok(run(SERVER, `NOMAD_TOKEN=${token} nomad var get -item word words`))).trim()).toBe('kept');
  expect(await sandbox.denials()).toEqual([]);
}

test("a second stack restores Vault and a volume from the bucket, with the other region's key and snapshot", async () => {
  await loseRegion(sandbox, 'far');
  const file = fileOf(sandbox, clusterWith('10.41.0.0/16', 'vault-server'));
  await ok(sandbox.drover(['restore', 'far', '--from', copiesOf('far'), '--key', key, '--file', file, '--yes']));
  expect(await ok(run(SERVER, 'vault kv get -mount=secret -field=word words'))).toBe('kept');
  expect(await ok(run(CLIENT, 'cat /data/word; echo $DROVER_IP'))).toMatch(/^kept\n10\.41\./);
  await expectKeysJobsAndTokens();
});

test('a new sandbox restores the keys, jobs and tokens from the export', async () => {
  await sandbox.stop();
  sandbox = await startSandbox({ hosts: 'containers' });
  const file = fileOf(sandbox, clusterWith('10.42.0.0/16'));
  const from = ['--from', join(folder, 'export'), '--key', key, '--file', file];
  await ok(sandbox.drover(['restore', 'far', ...from, '--delete-volumes', '--yes']));
  await expectKeysJobsAndTokens();
});
