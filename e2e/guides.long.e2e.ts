import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { viewOf } from './testing/clusters.ts';
import { follow } from './testing/pages.ts';
import { ROOT } from './testing/run.ts';
import { startSandbox, type Sandbox } from './testing/sandbox.ts';
import { historyOf } from './testing/upkeep.ts';

const SHOP = `name: shop
groups:
  server: { count: 3, roles: [consul-server, nomad-server], volumes: { state: { size: 20, mount: /opt/data } } }
  client: { count: 1, roles: [nomad-client] }
`;

/** Nobody is there to answer. `deploy` needs AWS, and `tunnel` real hosts. A copy is restored after its cluster is lost. */
const DROVER = `drover() {
  case "$*" in
    deploy* | tunnel*) return ;;
    restore*--from*) drover delete "$2" --delete-volumes ;;
  esac
  if [[ $('${ROOT}/tools/drover' "$1" --help) == *--yes* ]]; then set -- "$@" --yes; fi
  '${ROOT}/tools/drover' "$@"
}`;

let sandbox: Sandbox;
let folder: string;
beforeAll(async () => {
  sandbox = await startSandbox({ hosts: 'simulated' });
  folder = dirname(sandbox.file('shop.yaml', SHOP));
});
afterAll(() => sandbox?.stop());

// The guides share one cluster, so each test goes on from the last.
const guide = (name: string) => follow(`guides/${name}.md`, { cwd: folder, env: sandbox.env }, DROVER);
const nodesOf = async (cluster: string, group: string) =>
  (await viewOf(sandbox, cluster)).nodes.filter((node) => node.group === group);
const succeeded = async () =>
  (await historyOf(sandbox, 'shop')).filter(({ state }) => state === 'succeeded').map(({ kind }) => kind);

test('a plan that CI has saved is applied, and leaves no drift', async () => {
  expect(await guide('ci')).toMatch(/shop is ready[^]*No changes/);
  expect(readFileSync(join(folder, 'comment.md'), 'utf8')).toContain('shop-client-1');
});

test('a lost cluster is rebuilt from an exported copy, whose file openssl can read', async () => {
  expect(await guide('region')).toMatch(/shop is deleted[^]*"name": "shop"/);
  expect([(await viewOf(sandbox, 'shop')).state, await succeeded()]).toEqual(['ready', ['restore', 'delete', 'apply']]);
});

test("a role's tokens are issued and revoked, and the cluster is rotated", async () => {
  expect(await guide('roles')).toMatch(/developer[^]*Revoked/);
  expect(await succeeded()).toContain('rotate');
});

test('a group gets autoscale, and then the size that is asked for', async () => {
  await guide('scaling');
  expect(await nodesOf('shop', 'client')).toHaveLength(3);
});

test('a cluster is patched, and gets a weekly window', async () => {
  expect(await guide('patching')).toContain('maintenance');
  expect(await succeeded()).toContain('patch');
});

test("a database's volume is backed up and restored, and then the servers are", async () => {
  await guide('database');
  const [[db], [server]] = [await nodesOf('shop', 'db'), await nodesOf('shop', 'server')];
  expect(await guide('restore')).toContain('data-before-restore');
  expect((await nodesOf('shop', 'db'))[0].volumes[0].volumeId).not.toBe(db.volumes[0].volumeId);
  expect((await nodesOf('shop', 'server'))[0].instanceId).not.toBe(server.instanceId);
});

test('production differs from staging only in what its file says', async () => {
  await guide('environments');
  const types = async (name: string) => (await nodesOf(name, 'web')).map(({ instanceType }) => instanceType);
  expect([await types('web-staging'), await types('web-prod')]).toEqual([['t3.small'], Array(3).fill('t3.small')]);
});

test('a released cluster leaves its key and its imports, and is forgotten', async () => {
  await guide('leaving');
  expect(readFileSync(join(folder, 'shop-released/ca-key.pem'), 'utf8')).toContain('PRIVATE KEY');
  expect((await sandbox.api('GET', '/v1/clusters/shop')).status).toBe(404);
});
