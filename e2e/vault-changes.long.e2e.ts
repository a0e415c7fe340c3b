import { EC2 } from '@aws-sdk/client-ec2';
import { KMS } from '@aws-sdk/client-kms';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { applyThroughApi, leaks, ok, planOf, viewOf } from './testing/clusters.ts';
import { ownSecrets } from './testing/own-tokens.ts';
import { startSandbox, type Sandbox } from './testing/sandbox.ts';
import { destroy, succeeded } from './testing/upkeep.ts';

let sandbox: Sandbox;
let kms: KMS;
beforeAll(async () => {
  sandbox = await startSandbox({ hosts: 'simulated' });
  kms = new KMS(sandbox.aws);
});
afterAll(() => sandbox?.stop());

const nomad = { server: { count: 1, roles: ['consul-server', 'nomad-server'] } };
const safe = (state = {}) => ({
  name: 'safe',
  groups: {
    ...nomad,
    vault: { count: 1, roles: ['vault-server'], volumes: { state: { size: 1, mount: '/opt/data', ...state } } },
  },
});

const rootToken = async () => (await sandbox.api('GET', '/v1/credentials/safe')).body.env.VAULT_TOKEN;

async function operate(method: string, path = '') {
  const { status, body } = await sandbox.api(method, `/v1/clusters/safe${path}`);
  expect(status, JSON.stringify(body)).toBe(202);
  return succeeded(sandbox, body);
}

let token: string;
let KeyId: string;
const keyState = async () => (await kms.describeKey({ KeyId })).KeyMetadata!.KeyState;

test('Vault is added to a live cluster, whose Nomad restarts to use it', async () => {
  await applyThroughApi(sandbox, { name: 'safe', groups: nomad });
  expect(await planOf(sandbox, safe())).toContain('restart node safe-server-1');
  await applyThroughApi(sandbox, safe(), '?allowDowntime=true&allowReplace=true');
  token = await rootToken();
  expect(token).toMatch(/^hvs\./);
  const own = (await ownSecrets(sandbox, 'safe')).vault;
  expect([own, own === token]).toEqual([expect.stringMatching(/^hvs\./), false]);
  expect(await leaks(sandbox, [own, token])).toEqual([]);
  KeyId = (await kms.listAliases({})).Aliases!.find(({ AliasName }) => AliasName!.includes('/safe/'))!.TargetKeyId!;
});

test('no other role may use its key, whatever its own policy says', async () => {
  const Statement = [{ Effect: 'Allow', Action: 'kms:*', Resource: '*' }];
  const other = new KMS({
    ...sandbox.aws,
    credentials: await sandbox.identity({ policy: { Version: '2012-10-17', Statement } }),
  });
  await other.describeKey({ KeyId });
  await expect(other.encrypt({ KeyId, Plaintext: Buffer.from('a') })).rejects.toThrow(/not authorized/);
});

test('a backup brings back the same Vault after its storage is lost', async () => {
  await operate('POST', '/backups');
  await destroy(sandbox, 'safe', ['safe-vault-1']);
  await operate('POST', '/restore?allowReplace=true');
  expect((await viewOf(sandbox, 'safe')).state).toBe('ready');
  expect(await rootToken()).toBe(token);
});

test('the key outlives the cluster, and a new one that adopts the volume has the same Vault', async () => {
  const { kept } = await operate('DELETE');
  expect(kept).toContainEqual(expect.objectContaining({ kind: 'KMS key', id: expect.stringContaining(KeyId) }));
  expect(await keyState()).toBe('Enabled');
  await applyThroughApi(sandbox, safe({ adopt: true }));
  expect(await rootToken()).toBe(token);
});

test('a state volume that a file names by id holds on to the key until it is forgotten', async () => {
  const [{ volumeId }] = (await viewOf(sandbox, 'safe')).nodes.find(({ group }) => group === 'vault').volumes;
  const ec2 = new EC2(sandbox.aws);
  const offer = (Value: string) => ec2.createTags({ Resources: [volumeId], Tags: [{ Key: 'drover:allow', Value }] });
  const brought = safe({ size: undefined, volumeIds: [volumeId], filesystem: 'xfs' });
  await operate('DELETE');

  await offer('other');
  const { volumes } = brought.groups.vault;
  await applyThroughApi(sandbox, {
    name: 'other',
    groups: { reader: { count: 1, instanceType: 't3.small', volumes } },
  });
  await ok(sandbox.drover(['delete', 'other', '--yes']));
  expect((await sandbox.api('GET', '/v1/volumes')).body.volumes).toContainEqual(
    expect.objectContaining({ volumeId, cluster: 'safe' }),
  );

  await offer('safe');
  for (let life = 0; life < 2; life++) {
    await applyThroughApi(sandbox, brought);
    expect(await rootToken()).toBe(token);
    expect((await sandbox.api('GET', '/v1/volumes')).body.volumes.map((one) => one.volumeId)).not.toContain(volumeId);
    await operate('DELETE', '?deleteVolumes=true');
    expect(await keyState()).toBe('Enabled');
  }
  expect(await ok(sandbox.drover(['volumes', '--delete', volumeId, '--yes']))).toContain('is forgotten');
  expect(await keyState()).toBe('PendingDeletion');
  expect((await ec2.describeVolumes({ VolumeIds: [volumeId] })).Volumes).toMatchObject([{ State: 'available' }]);
});

test('a key that nothing needs goes with its cluster', async () => {
  await applyThroughApi(sandbox, { name: 'brief', groups: { vault: { count: 1, roles: ['vault-server'] } } });
  const alias = async () =>
    (await kms.listAliases({})).Aliases!.find(({ AliasName }) => AliasName!.includes('/brief/'));
  KeyId = (await alias())!.TargetKeyId!;
  await succeeded(sandbox, (await sandbox.api('DELETE', '/v1/clusters/brief')).body);
  expect([await keyState(), await alias()]).toEqual(['PendingDeletion', undefined]);
  expect((await sandbox.denials()).filter(({ principal }) => !principal.includes(':user/'))).toEqual([]);
});
