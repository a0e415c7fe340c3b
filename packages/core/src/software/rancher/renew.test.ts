import { expect, test } from 'vitest';
import { rancher } from './rancher.ts';
import { fileWith, SERVER, World } from './testing/world.ts';

const DAY = 86_400_000;
const [ONE, THREE] = [fileWith(), fileWith({}, { server: { ...SERVER, count: 3 } })];
const renew = (world, file) => rancher.rotation.renew(world.session(file));
const restarts = (world) => world.sent.filter(({ state }) => state === 'restarted').map(({ node }) => node);

async function running(file) {
  const world = new World();
  await world.apply(file);
  world.sent = [];
  return world;
}

test('over three years of monthly renewals, no certificate of k3s or of a cluster comes near its end', async () => {
  const world = await running(THREE);
  let rotated = { generation: undefined, at: 0 };
  for (world.now = 0; world.now < 3 * 365 * DAY; world.now += 30 * DAY) {
    await renew(world, THREE);
    const generation = world.server.rotations.demo;
    if (generation !== rotated.generation) rotated = { generation, at: world.now };
    const oldest = Math.min(rotated.at, ...[1, 2, 3].map((n) => world.certified[`shop-server-${n}`] ?? 0));
    expect((world.now - oldest) / DAY).toBeLessThan(300);
  }
  expect([restarts(world).length, rotated.generation]).toEqual([12, 4]);
});

test('no server is restarted for its certificates while another is not ready', async () => {
  const world = await running(THREE);
  world.now = 300 * DAY;
  world.hanging.add('shop-server-3');
  await expect(renew(world, THREE)).rejects.toThrow('shop-server-3');
  expect(restarts(world)).toEqual([]);
});

test('a cluster that is not ready is not rotated, and the renewal says so', async () => {
  const world = await running(ONE);
  world.now = 240 * DAY;
  world.server.clusters.get('demo').status.conditions = [];
  await expect(renew(world, ONE)).rejects.toThrow('certificates of demo');
  expect(world.server.rotations.demo).toBeUndefined();
});

test('RKE2 nodes get iptables as they enroll, and from a renewal if they are older', async () => {
  const world = await running(ONE);
  const session = world.session(ONE);
  const isIptables = ({ command }) => command === 'iptables';
  await renew(world, ONE);
  const pools = ['shop-control-1', 'shop-worker-1'];
  const enrolled = session.members.slice(1).filter((node) => rancher.node.install(session, node).some(isIptables));
  expect(enrolled.map(({ name }) => name)).toEqual(pools);
  expect(world.sent.filter(isIptables).map(({ node }) => node)).toEqual(pools);
});

const replicas = ({ objects }) => [
  objects['Deployment/coredns']?.spec.replicas,
  JSON.parse(objects['HelmChartConfig/traefik']?.spec.valuesContent ?? '{}').deployment?.replicas,
];

test('Traefik and CoreDNS have a pod for each server, also in a cluster that only a renewal reaches', async () => {
  const world = await running(THREE);
  expect(replicas(world)).toEqual([3, 3]);
  world.objects = {};
  await renew(world, THREE);
  expect(replicas(world)).toEqual([3, 3]);
  await world.apply(ONE);
  expect(replicas(world)).toEqual([1, 1]);
});

test("someone's own settings for Traefik are kept", async () => {
  const world = new World();
  world.objects['HelmChartConfig/traefik'] = { metadata: { name: 'traefik' }, spec: { valuesContent: '{}' } };
  await world.apply(THREE);
  expect(replicas(world)).toEqual([3, undefined]);
});
