import { EC2 } from '@aws-sdk/client-ec2';
import { KMS } from '@aws-sdk/client-kms';
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { applyThroughApi, leaks, ok, planOf, remove, viewOf } from './testing/clusters.ts';
import { allowCopies, copiesOf, COPY_TO, copyNewest, keyPair, loseRegion } from './testing/copies.ts';
import { startSandbox, type Sandbox } from './testing/sandbox.ts';

const FILE = {
  name: 'far',
  groups: {
    server: { count: 1, roles: ['consul-server', 'nomad-server', 'vault-server'] },
    db: { count: 1, volumes: { data: { size: 1, mount: '/data', backup: true } } },
  },
};

let sandbox: Sandbox;
let pair: ReturnType<typeof keyPair>;
let tokens: string[];
let exported: string;
const tokensNow = async () =>
  Object.entries<string>((await sandbox.api('GET', '/v1/credentials/far')).body.env).flatMap(([name, value]) =>
    name.endsWith('_TOKEN') ? value : [],
  );
const restore = (from: string) => sandbox.drover(['restore', 'far', '--from', from, '--key', pair.key, '--yes']);

beforeAll(async () => {
  sandbox = await startSandbox({ hosts: 'simulated' });
  pair = keyPair(sandbox.directory, 'copies');
  await allowCopies(sandbox, 'far', pair.certificate);
  await applyThroughApi(sandbox, { ...FILE, backups: { copyTo: COPY_TO } });
  tokens = await tokensNow();
});
afterAll(() => sandbox?.stop());

test('an export says what it cannot restore, and openssl opens its index', async () => {
  const flags = ['--export', join(sandbox.directory, 'export'), '--recipient', pair.certificate];
  const running = sandbox.drover(['backups', 'far', ...flags]);
  exported = (await ok(running)).trim();
  expect((await running).stderr).toMatch(
    /cannot restore Vault if us-east-1 is lost.*\n.*1 EBS snapshot, in us-east-1 alone/,
  );
  const open = ['cms', '-decrypt', '-inform', 'DER', '-in', join(exported, 'index.cms'), '-inkey', pair.key];
  const index = JSON.parse(execFileSync('openssl', open, { encoding: 'utf8' }));
  expect(index).toMatchObject({ format: 1, file: { name: 'far' }, backup: { cluster: 'far' } });
  expect(await restore(exported)).toMatchObject({ status: 1, stderr: expect.stringContaining('CLUSTER_EXISTS') });
});

test('no caller policy but Export may ask for one', async () => {
  const body = { recipient: readFileSync(pair.certificate, 'utf8') };
  const statusWith = async (...kinds: string[]) => {
    const as = await sandbox.identity({ managed: kinds.map((kind) => sandbox.outputs[`${kind}PolicyArn`]) });
    return (await sandbox.api('POST', '/v1/credentials/far/export', { body, as })).status;
  };
  expect(await statusWith('Operate', 'Credentials', 'Joining', 'Metrics')).toBe(403);
  expect(await statusWith('Export')).toBe(200);
});

test('a second stack restores the copy in the bucket, with its tokens, its volume and the replica of its key', async () => {
  await copyNewest(sandbox, 'far');
  expect(await ok(sandbox.drover(['backups', 'far']))).toMatch(/copy is of .*s3:.*\n.*Vault only in .* us-east-2/);
  await loseRegion(sandbox, 'far');
  await ok(restore(copiesOf('far')));

  expect(await tokensNow()).toEqual(tokens);
  expect(await planOf(sandbox, FILE)).toEqual([]);
  const ec2 = new EC2(sandbox.aws);
  const VolumeIds = (await viewOf(sandbox, 'far')).nodes.flatMap(({ volumes }) => volumes.map((one) => one.volumeId));
  const { Snapshots } = await ec2.describeSnapshots({ Filters: [{ Name: 'tag-key', Values: ['drover:copy'] }] });
  expect((await ec2.describeVolumes({ VolumeIds })).Volumes).toMatchObject([{ SnapshotId: Snapshots![0].SnapshotId }]);
  expect(await leaks(sandbox, tokens)).toEqual([]);
});

test('deleting the restored cluster leaves the key to the copy', async () => {
  const kms = new KMS(sandbox.aws);
  const borrowed = async () =>
    (await kms.listAliases({})).Aliases!.filter((one) => one.AliasName!.endsWith('/borrowed'));
  const [{ TargetKeyId: KeyId }] = await borrowed();
  await remove(sandbox, 'far', '--delete-volumes');
  expect(await borrowed()).toEqual([]);
  expect((await kms.describeKey({ KeyId })).KeyMetadata!.KeyState).toBe('Enabled');
  expect((await sandbox.denials()).filter(({ principal }) => principal.includes(':role/'))).toEqual([]);
});
