import { expect, test } from 'vitest';
import { rancher } from './rancher.ts';
import { fileWith, SERVER, World } from './testing/world.ts';

const FILE = fileWith({}, { server: { ...SERVER, count: 3 } });

test('a snapshot comes from a server that has its quorum, and the failure shows what the last one said', async () => {
  const world = new World();
  world.cutOff.add('shop-server-1');
  expect(await rancher.snapshots.take(world.session(FILE))).toMatchObject({
    node: { name: 'shop-server-2' },
    path: '/var/lib/drover/snapshots/rancher/drover-shop-server-2-1',
  });
  world.cutOff.add('shop-server-2').add('shop-server-3');
  await expect(rancher.snapshots.take(world.session(FILE))).rejects.toMatchObject({
    failure: { code: 'SERVERS_UNREACHABLE', node: 'shop-server-3', log: 'etcdserver: no leader' },
  });
});

test('a restore empties every server, resets one with its old token and password, and deletes the other nodes', async () => {
  const world = new World();
  const settings = () => world.sent.filter(({ node, mode }) => node === 'shop-server-1' && mode === '0600');
  await world.apply(FILE);
  const before = settings();
  world.sent = [];
  await rancher.snapshots.restore(world.session(FILE), { deliver: async () => '/snapshot', issued: {} });
  expect([settings(), before.length]).toEqual([before, 2]);
  const done = world.sent
    .filter((action) => action.do !== 'file' && action.argv?.[2] !== 'get')
    .map(({ node, argv, state, path }) => `${node.at(-1)} ${argv?.slice(1).join(' ') ?? state ?? path}`);
  const emptied = (index) => [`${index} stopped`, `${index} /var/lib/rancher/k3s/server/db`];
  expect(done).toEqual([
    ...emptied(1),
    '1 stopped',
    '1 /var/lib/rancher/k3s/server/db/reset-flag',
    '1 server --cluster-reset --cluster-reset-restore-path=/snapshot',
    '1 started',
    ...[2, 3].flatMap(emptied),
    ...[2, 3].map((index) => `1 kubectl delete node shop-server-${index} --ignore-not-found`),
  ]);
});

test('a cluster that only the backup knows is deleted in Rancher', async () => {
  const world = new World();
  await world.apply(FILE);
  await world.apply({ rancher: { hostname: 'rancher.example.com' }, groups: { server: FILE.groups.server } });
  expect(world.server.clusters.size).toBe(0);
});
