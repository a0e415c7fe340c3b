import { afterAll, beforeAll, expect, test } from 'vitest';
import { apply, eventually, example, leaks, ok, remove, statusOf } from './testing/clusters.ts';
import { ownSecrets } from './testing/own-tokens.ts';
import { expectNothingLeft, rancherOn } from './testing/rancher.ts';
import { startSandbox, type Sandbox } from './testing/sandbox.ts';

const SERVER = 'ranch-rancher-1';
const WATCHED = [SERVER, 'ranch-control-1'];
const WATCH = 'while :; do cat /proc/[0-9]*/cmdline; sleep 0.1; done >/run/arguments 2>/dev/null';
/** The form of the stand-in's registration tokens, which rotate. */
const REGISTRATION_TOKEN = /(?<![0-9a-f])[0-9a-f]{54}(?![0-9a-f])/;

let sandbox: Sandbox;
let rancher: ReturnType<typeof rancherOn>;
beforeAll(async () => {
  sandbox = await startSandbox({ hosts: 'containers' });
  rancher = rancherOn(sandbox, 'ranch', SERVER);
  const watch = (node) => eventually(() => sandbox.exec(node, ['systemd-run', 'sh', '-c', WATCH]), 300);
  await Promise.all([apply(sandbox, example('rancher.yaml')), ...WATCHED.map(watch)]);
});
afterAll(() => sandbox?.stop());

test("the admin password logs in, the first one no longer does, and the only tokens are Drover's two", async () => {
  await rancher.expectOnlyOwnTokens();
  expect(await rancher.logIn((await rancher.credentials()).env.RANCHER_PASSWORD)).toBe(201);
  expect(await rancher.logIn(await rancher.firstPassword())).toBe(401);
});

test('kubectl lists each instance as a node, under its private DNS name', async () => {
  const [{ state, nodes }, listed] = await Promise.all([statusOf(sandbox, 'ranch'), rancher.nodesOf('demo')]);
  const names = nodes
    .filter(({ group }) => group !== 'rancher')
    .map(({ privateIp }) => `ip-${privateIp.replaceAll('.', '-')}.ec2.internal`);
  expect(state).toBe('ready');
  expect(listed.map(({ metadata }) => metadata.name).sort()).toEqual(names.sort());
  const taints = [{ key: 'dedicated', value: 'batch', effect: 'NoSchedule' }];
  expect(listed.filter(({ metadata }) => metadata.labels.tier === 'batch')).toMatchObject([{ spec: { taints } }]);
  const open = listed
    .filter(({ spec }) => spec.taints.length === 0)
    .map(({ metadata }) => Object.keys(metadata.labels));
  expect(open, 'pods land on one node, which is not the one with AWS rights').toEqual([
    expect.not.arrayContaining(['node-role.kubernetes.io/control-plane']),
  ]);
});

test("a kubeconfig's token is good for its cluster alone, and so is the unscoped one that it can be traded for", async () => {
  const { users, clusters } = JSON.parse((await rancher.credentials()).kubeconfigs.demo);
  const { token } = users[0].user;
  const trade = `/v3/clusters/${clusters[0].cluster.server.split('/').at(-1)}?action=generateKubeconfig`;
  const traded = JSON.parse((await rancher.call(trade, { token, body: {} })).body.config).users[0].user;
  for (const path of ['/v3/users', '/k8s/clusters/local/api/v1/secrets']) {
    expect((await rancher.call(path, { token })).status, path).toBe(401);
    expect((await rancher.call(path, traded)).status, path).toBe(403);
  }
});

test("the VPC's resolver gives Rancher's private address", async () => {
  const { privateIp } = (await statusOf(sandbox, 'ranch')).nodes.find(({ name }) => name === SERVER);
  const query = 'resolvectl query --synthesize=no --interface=eth0 --type=A rancher.example.com';
  expect(await ok(sandbox.exec('ranch-worker-1', query))).toContain(`IN A ${privateIp}`);
});

test('the apiserver refuses an unknown field', async () => {
  const path = '/k8s/clusters/local/apis/provisioning.cattle.io/v1/namespaces/fleet-default/clusters';
  const body = {
    apiVersion: 'provisioning.cattle.io/v1',
    kind: 'Cluster',
    metadata: { name: 'odd' },
    spec: { rke: {} },
  };
  expect((await rancher.call(path, { body })).body.message).toContain('unknown field "spec.rke"');
});

test('no password or token is readable in AWS, in process arguments or in Helm values', async () => {
  const { RANCHER_PASSWORD, RANCHER_TOKEN } = (await rancher.credentials()).env;
  const k3s = JSON.parse(await ok(sandbox.exec(SERVER, 'cat /etc/rancher/k3s/config.yaml')));
  const own = (await ownSecrets(sandbox, 'ranch')).rancher;
  const secrets = [RANCHER_PASSWORD, own, RANCHER_TOKEN.split(':')[1], await rancher.firstPassword(), k3s.token];
  expect(await leaks(sandbox, secrets)).toEqual([]);

  const seen = (node) => ok(sandbox.exec(node, 'sort -zu /run/arguments; journalctl -o cat'));
  const objects = JSON.stringify(await rancher.list('helmcharts,clusters'));
  const text = [objects, ...(await Promise.all(WATCHED.map(seen)))].join('\n');
  for (const sign of ['valuesContent', '--server-side']) expect(text.includes(sign), sign).toBe(true);
  expect(secrets.filter((secret) => text.includes(secret))).toEqual([]);
  expect(REGISTRATION_TOKEN.exec(text + Object.values(await sandbox.readable()).join())?.[0]).toBeUndefined();
});

test('an unchanged file plans nothing', async () => {
  expect(JSON.parse(await ok(sandbox.drover(['plan', example('rancher.yaml'), '--json']))).changes).toEqual([]);
});

test('delete takes the nodes out of Rancher while they run, and leaves nothing', async () => {
  const journal = sandbox.exec(SERVER, 'journalctl -u k3s -o cat --follow');
  await remove(sandbox, 'ranch');
  expect((await journal).stdout.match(/Removed node .* in good order, with its cluster/g)).toHaveLength(3);
  await expectNothingLeft(sandbox, 'ranch');
});
