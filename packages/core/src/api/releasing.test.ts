import { createPrivateKey, X509Certificate } from 'node:crypto';
import { expect, onTestFinished, test, vi } from 'vitest';
import * as packages from '../resources/lookup/packages.ts';
import { deploy, deployWith } from '../testing/deploy.ts';
import { consulCluster } from '../testing/files.ts';

const db = (count: number) => ({ count, volumes: { data: { size: 5, mount: '/data', backup: true } } });
const MACHINES = { groups: { db: db(1) } };
const HOST = consulCluster({ count: 1 }, { count: 0 });
const GUEST = {
  name: 'web',
  consul: { join: { cluster: 'shop' } },
  groups: { app: { count: 1, roles: ['consul-client'] } },
};

const route = (name = 'shop') => `POST /v1/credentials/${name}/release`;
const codeOf = async (reply) => (await reply).body.code;

async function fetchFiles(drover, name = 'shop') {
  const { id } = await drover.start(route(name));
  await drover.runUntil('Await receipt');
  return { id, ...(await drover.request(`${route(name)}/files?operation=${id}`)).body };
}

async function release(drover, name = 'shop') {
  const given = await fetchFiles(drover, name);
  await drover.succeed(`${route(name)}?receipt=${given.receipt}`);
  return given;
}

const importedIds = ({ files }) => [...files['terraform/imports.tf'].matchAll(/id = "(.*)"/g)].map(([, id]) => id);

const account = ({ aws }, types = ['i', 'vol', 'snap', 'sg']) =>
  structuredClone(types.flatMap((type) => aws.store.of(type)));

test('a release hands out the CA and the tokens, and leaves Drover with none of them', async () => {
  const drover = await deployWith(HOST);
  const { env } = await drover.get('/v1/credentials/shop');
  const { id, files, credentials, notes } = await release(drover);
  const ca = new X509Certificate(files['ca.pem']);
  expect(ca.checkPrivateKey(createPrivateKey(files['ca-key.pem']))).toBe(true);
  expect(credentials.env).toEqual(env);
  expect(notes.expiries.at(-1)).toEqual({ what: 'The CA', at: ca.validToDate.toISOString() });
  expect(notes.needs.map(({ arn }) => arn)).toContain(drover.settings.nodeRights.baseProfileArn);
  expect(
    drover.aws.ssm.values
      .keys()
      .filter((name) => name.includes('/shop/'))
      .toArray(),
  ).toEqual([]);
  expect((await drover.request(`${route()}/files?operation=${id}`)).body).toEqual({ stage: 'over' });
  expect(await codeOf(drover.request('POST /v1/clusters/shop/restore'))).toMatch(/NOT_FOUND/);
});

test('neither the check nor a namesake and its deletion touch what was released, kept volumes included', async () => {
  const drover = await deployWith({ groups: { db: db(2) } });
  await drover.apply(MACHINES, 'allowRemove=true');
  const before = account(drover);
  const [kept] = (await drover.get('/v1/volumes')).volumes;
  expect(importedIds(await release(drover))).toContain(kept.volumeId);

  await drover.apply({ groups: { db: db(2) } });
  await drover.succeed('DELETE /v1/clusters/shop?deleteVolumes=true');
  drover.clock.advance(400 * 86_400_000);
  await drover.check();
  expect(before.length).toBeGreaterThan(5);
  expect(account(drover)).toEqual(expect.arrayContaining(before));
});

test("a namesake can neither take nor delete a released cluster's log group", async () => {
  const pin = { url: 'http://127.0.0.1/package', sha256: '0'.repeat(64) };
  const pinning = vi.spyOn(packages, 'pinPackages');
  pinning.mockImplementation(async (_settings, _packages, version) => ({
    version,
    archives: { amd64: { ...pin, rpm: pin } },
  }));
  onTestFinished(() => pinning.mockRestore());
  const file = { ...HOST, logs: { retain: false } };
  const drover = await deployWith(file);
  const before = structuredClone([...drover.aws.logs.groups.values()]);
  await release(drover);
  expect((await drover.tryApply(file)).failure.code).toBe('NAME_TAKEN');
  await drover.succeed('DELETE /v1/clusters/shop');
  expect([...drover.aws.logs.groups.values()]).toEqual(before);
});

test('without its receipt a release ends, and the cluster is as it was', async () => {
  const drover = await deployWith(MACHINES);
  const { id, receipt } = await fetchFiles(drover);
  expect(await codeOf(drover.requestApply({ groups: { db: db(2) } }))).toBe('OPERATION_RUNNING');
  expect(await codeOf(drover.request(`${route()}?receipt=${id}.0`))).toBe('RELEASE_NOT_CONFIRMED');
  expect(await codeOf(drover.request(`${route()}?receipt=`))).toBe('BAD_REQUEST');
  expect((await drover.finish()).failure.code).toBe('RELEASE_NOT_CONFIRMED');
  expect((await drover.status()).state).toBe('ready');

  await drover.apply({ groups: { db: db(2) } });
  await fetchFiles(drover);
  expect(await codeOf(drover.request(`${route()}?receipt=${receipt}`))).toBe('RELEASE_NOT_CONFIRMED');
  await drover.request('POST /v1/clusters/shop/cancel');
  expect((await drover.finish()).failure.code).toBe('CANCELLED');
  await drover.succeed('DELETE /v1/clusters/shop');
});

test('once its receipt has come, a release that is cut off can only be finished', async () => {
  const drover = await deployWith(MACHINES);
  await drover.succeed('POST /v1/clusters/shop/backups');
  const { receipt } = await fetchFiles(drover);
  await drover.start(`${route()}?receipt=${receipt}`);
  drover.abort();
  const before = account(drover);
  drover.clock.advance(400 * 86_400_000);
  await drover.check();
  expect(account(drover)).toEqual(before);
  expect((await drover.status()).state).toBe('releasing');
  for (const reply of [drover.request('DELETE /v1/clusters/shop'), drover.requestApply({ groups: { db: db(2) } })])
    expect(await reply).toMatchObject({ status: 409, body: { code: 'CLUSTER_RELEASED' } });
  await drover.succeed(route());
  expect(await codeOf(drover.request('GET /v1/clusters/shop'))).toBe('CLUSTER_NOT_FOUND');
});

test('protection refuses a release, and so does a cluster that has never run', async () => {
  const drover = deploy();
  await drover.startApply(MACHINES);
  drover.abort();
  expect(await codeOf(drover.request(route()))).toBe('CLUSTER_NOT_READY');
  await drover.apply({ ...MACHINES, deletionProtection: true });
  expect(await codeOf(drover.request(route()))).toBe('DELETION_PROTECTED');
});

test('a guest goes first, and its host keeps its ports open and its name free', async () => {
  const drover = await deployWith(HOST);
  await drover.apply(GUEST);
  const rules = account(drover, ['sg']);
  expect(await codeOf(drover.request(route()))).toBe('CLUSTER_JOINED');
  expect((await release(drover, 'web')).notes.advice.join()).toContain('It still depends on shop');

  await drover.apply({ ...GUEST, name: 'blog' });
  await drover.succeed('DELETE /v1/clusters/blog');
  await drover.apply(HOST);
  expect(account(drover, ['sg'])).toEqual(rules);
  expect((await drover.requestApply(GUEST)).body.problems).toMatchObject([{ hint: 'Give this cluster another name.' }]);
  await release(drover);
});

test('a guest that joins while the files are written keeps its host from being released', async () => {
  const drover = await deployWith(HOST);
  const { receipt } = await fetchFiles(drover);
  await drover.startApply(GUEST);
  expect(await codeOf(drover.request(`${route()}?receipt=${receipt}`))).toBe('CLUSTER_JOINED');
});

test('a volume that was adopted stays released when its first cluster is restored and deleted', async () => {
  const drover = await deployWith(MACHINES);
  await drover.succeed('POST /v1/clusters/shop/backups');
  await drover.succeed('DELETE /v1/clusters/shop');
  const [{ volumeId }] = (await drover.get('/v1/volumes')).volumes;
  await drover.apply({ groups: { db: { count: 1 } } });
  await drover.apply({ groups: { db: { count: 1, volumes: { data: { ...db(1).volumes.data, adopt: true } } } } });
  expect(importedIds(await release(drover))).toContain(volumeId);
  const before = structuredClone(drover.aws.store.get(volumeId));

  await drover.succeed('POST /v1/clusters/shop/restore?allowRemove=true&allowReplace=true');
  await drover.succeed('DELETE /v1/clusters/shop?deleteVolumes=true');
  expect(drover.aws.store.get(volumeId)).toEqual(before);
});
