import { expect, test } from 'vitest';
import { rancher } from './rancher.ts';
import { CONTROL, fileWith, World } from './testing/world.ts';

const FILE = fileWith({ clusters: { demo: {}, lab: {} } }, { lab: { ...CONTROL, kubernetes: { cluster: 'lab' } } });

const call = (world, token, path, method = 'GET') =>
  world.server.answer({ method, url: `https://r.test${path}`, headers: { Authorization: `Bearer ${token}` } });
const tokenOf = (world) => JSON.parse(world.issued['rancher/clusters/demo']).scoped.token;
const unscoped = (world, token) =>
  JSON.parse(call(world, token, '/v3/clusters/c-m-demo?action=generateKubeconfig', 'POST').output).token;
const reach = (world, token) =>
  ['/v3/clusters/c-m-demo', '/v3/clusters/c-m-lab', '/v3/users'].map((path) => call(world, token, path).status);

test('the unscoped token that a kubeconfig can be traded for reaches only its cluster, and ends with a rotation', async () => {
  const world = new World();
  await world.apply(FILE);
  const traded = unscoped(world, tokenOf(world));
  expect(reach(world, traded)).toEqual([200, 403, 403]);
  world.generation = 1;
  await rancher.rotation.renew(world.session(FILE));
  expect([reach(world, traded)[0], reach(world, tokenOf(world))[0]]).toEqual([401, 200]);
});

test("a renewal revokes the admin's token that release 0.1.0 put in a kubeconfig, though it is young", async () => {
  const world = new World();
  await world.apply(FILE);
  const { id, token } = world.server.issue({ clusterId: 'c-m-demo', description: 'Drover kubeconfig for demo (c1)' });
  const scoped = { id, token, renewAt: 1e12, revision: 1 };
  world.issued['rancher/clusters/demo'] = JSON.stringify({ id: 'c-m-demo', scoped });
  await rancher.rotation.renew(world.session(FILE));
  expect(reach(world, token)[0]).toBe(401);
  expect(reach(world, unscoped(world, tokenOf(world)))).toEqual([200, 403, 403]);
});

test("a kubeconfig's token that was revoked is replaced by the next apply", async () => {
  const world = new World();
  await world.apply(FILE);
  world.server.tokens.delete(tokenOf(world).split(':')[0]);
  await world.apply(FILE);
  expect([reach(world, tokenOf(world))[0], world.server.users.size]).toEqual([200, 2]);
});
