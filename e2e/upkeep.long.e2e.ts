import { EC2 } from '@aws-sdk/client-ec2';
import { S3 } from '@aws-sdk/client-s3';
import { KEY } from '@drover/core/state';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { applyThroughApi, ec2ChangesDuring, ended, leftovers, ok, planOf, viewOf } from './testing/clusters.ts';
import { startSandbox, type Sandbox } from './testing/sandbox.ts';
import { backdate, byHand, destroy, historyOf, succeeded, unasked } from './testing/upkeep.ts';

let sandbox: Sandbox;
const SERVERS = ['ops-server-1', 'ops-server-2', 'ops-server-3'];
const file = {
  name: 'ops',
  groups: {
    server: {
      count: 3,
      roles: ['consul-server', 'nomad-server'],
      volumes: { state: { size: 1, mount: '/opt/state', adopt: true } },
    },
    client: { count: 2, roles: ['nomad-client'], volumes: { data: { size: 1, mount: '/srv', backup: true } } },
  },
};

beforeAll(async () => {
  sandbox = await startSandbox({ hosts: 'simulated' });
  await applyThroughApi(sandbox, file);
});
afterAll(() => sandbox?.stop());

const post = (path: string) => sandbox.api('POST', `/v1/clusters/ops/${path}`);
const view = () => viewOf(sandbox, 'ops');
const instances = async () => Object.fromEntries((await view()).nodes.map((node) => [node.name, node.instanceId]));
const backups = async () => (await sandbox.api('GET', '/v1/clusters/ops/backups')).body.backups;
const token = async () => (await sandbox.api('GET', '/v1/credentials/ops')).body.env.NOMAD_TOKEN;
const snapshots = async () => (await new EC2(sandbox.aws).describeSnapshots({ OwnerIds: ['self'] })).Snapshots!;
const objects = async () =>
  (
    (await new S3(sandbox.aws).listObjectsV2({ Bucket: sandbox.settings.bucket, Prefix: 'backups/' })).Contents ?? []
  ).map(({ Key }) => Key!);

async function run(path: string) {
  const { status, body } = await post(path);
  expect(status, JSON.stringify(body)).toBe(202);
  return succeeded(sandbox, body);
}

async function checkChangesNothing() {
  const before = await historyOf(sandbox, 'ops');
  expect(await ec2ChangesDuring(sandbox, () => sandbox.fireSchedules())).toEqual([]);
  expect(await historyOf(sandbox, 'ops')).toEqual(before);
  return view();
}

test('the check leaves a healthy cluster alone', async () => {
  expect((await checkChangesNothing()).state).toBe('ready');
});

test('a backup holds both programs and the volumes that ask for it, and outdates no plan', async () => {
  const planId = async () => (await sandbox.api('POST', '/v1/clusters/ops/plan', { body: file })).body.id;
  const before = await planId();
  const id = (await ok(sandbox.drover(['backup', 'ops']))).trim();
  const whole = { software: ['consul', 'nomad'], volumes: 2, failed: [] };
  expect(await backups()).toMatchObject([
    { ...whole, id, reason: 'request' },
    { ...whole, reason: 'creation' },
  ]);
  expect(await snapshots()).toHaveLength(4);
  const listing = await ok(sandbox.drover(['backups', 'ops', '--backup', id]));
  expect(listing).toMatch(/ops-client-2 +data +snap-\w+ +completed\n\n.* leaves out root disks\./);
  expect(await planId()).toBe(before);
});

test('a paused cluster is only marked; once resumed, the dead server is replaced and the stopped client left', async () => {
  const before = await instances();
  await ok(sandbox.drover(['pause', 'ops']));
  await byHand(sandbox, 'ops', 'terminated', ['ops-server-1']);
  await byHand(sandbox, 'ops', 'stopped', ['ops-client-2']);
  await checkChangesNothing();
  expect(await ok(sandbox.drover(['status', 'ops']))).toMatch(
    /ops is degraded[^]*ops-server-1: its instance was terminated[^]*drover resume ops/,
  );

  await post('resume');
  const changes = await ec2ChangesDuring(sandbox, () => unasked(sandbox, 'ops', () => sandbox.fireSchedules()));
  expect(changes).not.toContain('StartInstances');
  expect(await instances()).toEqual({ ...before, 'ops-server-1': expect.not.stringMatching(before['ops-server-1']) });
  expect(await checkChangesNothing()).toMatchObject({
    state: 'degraded',
    health: { problems: [{ node: 'ops-client-2', reason: 'its instance is stopped' }] },
  });
});

test('diagnose names the stopped client, and apply starts it', async () => {
  const { status, stdout } = await sandbox.drover(['diagnose', 'ops']);
  expect(stdout).toContain('1. ops-client-2: Its instance is stopped');
  expect(status).toBe(1);
  await applyThroughApi(sandbox, file);
  const { findings } = await run('diagnose?node=ops-client-2');
  expect(findings.map(({ subject, cause }) => cause ?? subject)).toEqual(['consul', 'nomad', 'ops-client-2']);
  expect(findings[2].evidence['nomad.service']).toContain('Nomad agent started');
});

test('a spot warning replaces the node before it goes', async () => {
  const before = await instances();
  const detail = { 'instance-id': before['ops-client-1'], 'instance-action': 'terminate' };
  const event = { source: 'aws.ec2', 'detail-type': 'EC2 Spot Instance Interruption Warning', detail };
  await unasked(sandbox, 'ops', () => sandbox.publishEvent(event));
  expect(await instances()).toEqual({ ...before, 'ops-client-1': expect.not.stringMatching(before['ops-client-1']) });
});

test('a shorter lifetime has the check renew the certificates, once', async () => {
  await applyThroughApi(sandbox, { ...file, certificates: { lifetime: '30d' } });
  const { kind, events } = await unasked(sandbox, 'ops', () => sandbox.fireSchedules());
  expect([kind, events.findLast(({ message }) => message).message]).toEqual([
    'renew',
    'Renewed the certificates of 5 nodes',
  ]);
  await checkChangesNothing();
  await applyThroughApi(sandbox, file);
  // Thirty days are less than half of the default lifetime.
  expect((await unasked(sandbox, 'ops', () => sandbox.fireSchedules())).kind).toBe('renew');
});

test('the schedule takes a backup once one is due, and removes one that has expired', async () => {
  const older = await backups();
  await backdate(sandbox, KEY.cluster('ops'), 'backedUpAt');
  const { id } = await unasked(sandbox, 'ops', () => sandbox.fireSchedules());
  for (const old of older) await backdate(sandbox, KEY.backup('ops', old.id), 'expiresAt');
  // The first check sees the new snapshots complete, and only then may the old ones go.
  await sandbox.fireSchedules();
  await sandbox.fireSchedules();
  expect(await backups()).toMatchObject([{ id, reason: 'schedule' }]);
  expect([(await snapshots()).length, (await objects()).length]).toEqual([2, 3]);
});

test('rotate restarts every node in place, with a snapshot before each server', async () => {
  const before = await instances();
  const { events } = await run('rotate');
  expect(events.filter(({ message }) => /^Restarting .*rotated/.test(message))).toHaveLength(5);
  expect((await backups()).filter(({ reason }) => reason === 'change')).toHaveLength(3);
  expect(await instances()).toEqual(before);
  expect(await planOf(sandbox, file)).toEqual([]);
});

test('a restore that is cancelled early ends no server', async () => {
  const changes = await ec2ChangesDuring(sandbox, async () => {
    await sandbox.addFault({
      kind: 'error',
      service: 'ssm',
      action: 'GetParameter',
      code: 'InternalServerError',
      times: 6,
    });
    const { body } = await post('restore?allowReplace=true');
    await post('cancel');
    await sandbox.clearFaults();
    expect((await ended(sandbox, body)).failure.code).toBe('CANCELLED');
  });
  expect([changes, (await view()).state]).toEqual([[], 'ready']);
});

test('a damaged backup is refused before anything is replaced', async () => {
  expect((await post('restore')).body.code).toBe('CONSENT_NEEDED');
  expect((await post('restore?backup=none')).body.code).toBe('BACKUP_NOT_FOUND');
  const [{ id }] = await backups();
  const Key = (await objects()).find((key) => key.endsWith(`${id}/nomad`));
  await new S3(sandbox.aws).putObject({ Bucket: sandbox.settings.bucket, Key, Body: 'something else' });
  const changes = await ec2ChangesDuring(sandbox, async () => {
    const { failure } = await ended(sandbox, (await post('restore?allowReplace=true')).body);
    expect(failure.code).toBe('BACKUP_DAMAGED');
  });
  expect([changes, (await view()).state]).toEqual([[], 'ready']);
});

test('without quorum the check only advises; restore rebuilds the servers and keeps the disk that is left', async () => {
  const [before, earlierToken] = [await instances(), await token()];
  await destroy(sandbox, 'ops', SERVERS.slice(0, 2));
  expect((await checkChangesNothing()).health.advice).toEqual([expect.stringContaining('drover restore ops')]);

  const { id } = (await backups()).at(-1);
  const { kept } = JSON.parse(
    await ok(sandbox.drover(['restore', 'ops', '--backup', id, '--allow-replace', '--yes', '--json'])),
  );
  expect(kept).toMatchObject([{ name: expect.stringMatching(/ops-server-3.*state-before-restore/) }]);
  const after = await instances();
  expect(Object.keys(after).filter((name) => after[name] !== before[name])).toEqual(SERVERS);
  expect([(await view()).state, await planOf(sandbox, file)]).toEqual(['ready', []]);
  // The backup is from before the rotation, so the operators get a new token.
  expect(await token()).toMatch(/^[0-9a-f-]{36}$/);
  expect(await token()).not.toBe(earlierToken);
});

test('a deleted cluster comes back from its backup, and --delete-volumes leaves nothing', async () => {
  const remove = async (query = '') =>
    succeeded(sandbox, (await sandbox.api('DELETE', `/v1/clusters/ops${query}`)).body);
  await run('backups');
  const before = await token();
  expect((await remove()).kept.map(({ kind }) => kind)).toEqual(expect.arrayContaining(['backup', 'secrets']));
  await run('restore');
  expect(
    (await sandbox.api('GET', '/v1/volumes')).body.volumes.filter(({ name }) => name.endsWith('/state')),
  ).toHaveLength(3);
  expect([(await view()).state, await token()]).toEqual(['ready', before]);

  await remove('?deleteVolumes=true');
  expect([await leftovers(sandbox, 'ops'), await snapshots(), await objects()]).toEqual([[], [], []]);
  expect(await sandbox.denials()).toEqual([]);
});
