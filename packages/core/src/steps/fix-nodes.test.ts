import { expect, test } from 'vitest';
import { deployWith } from '../testing/deploy.ts';
import { consulCluster, database } from '../testing/files.ts';

const SERVICE = { cloudInit: { services: ['app'] } };

/** Stops a node's Consul for good: only a new instance has one that starts. */
function breakConsul({ nodes }, name: string) {
  const node = nodes.named(name);
  node.units.delete('consul.service');
  nodes.on(/ (exec systemctl restart|unit consul.service started)/, (_, asked) => (asked === node ? {} : undefined));
}

/** Runs a check and what it starts. Returns the rung that was taken, if any. */
async function climb({ aws, nodes, check, finish }) {
  aws.log.length = nodes.log.length = 0;
  await check();
  await finish();
  if (aws.inputsOf('RunInstances').length > 0) return 'replace';
  if (aws.inputsOf('RebootInstances').length > 0) return 'reboot';
  return nodes.log.some((line) => line.includes('systemctl restart')) ? 'start' : undefined;
}

test('a lost mount and a failed unit are found by one check, shown, and mended in place', async () => {
  const file = database({}, SERVICE);
  const { nodes, check, finish, status, plan } = await deployWith(file);
  const node = nodes.named('shop-db-1');
  node.mounts.clear();
  node.failed.add('app.service');
  await check();
  const reason = 'its volume data at /data is not mounted; app.service has failed';
  expect(await status()).toMatchObject({
    state: 'degraded',
    nodes: [{ health: { state: 'unhealthy', reason, seenAt: expect.any(String) } }],
  });
  expect((await plan(file)).changes).toMatchObject([{ action: 'restart', kind: 'health', name: 'shop-db-1' }]);
  expect(await finish()).toMatchObject({ kind: 'repair', state: 'succeeded' });
  expect([node.mounts.has('/data'), node.failed.size]).toEqual([true, 0]);
  expect(await status()).toMatchObject({ state: 'ready', nodes: [{ health: { state: 'healthy' } }] });
});

test('an agent that will not start is rebooted, and then replaced', async () => {
  const drover = await deployWith(consulCluster({ count: 1 }));
  breakConsul(drover, 'shop-client-1');
  expect([await climb(drover), await climb(drover), await climb(drover)]).toEqual(['start', 'reboot', 'replace']);
  expect((await drover.status()).state).toBe('ready');
});

test('a plain machine keeps its root disk, and its unit is started again after a pause', async () => {
  const drover = await deployWith(database({}, { ...SERVICE, repair: 'auto' }));
  drover.nodes.named('shop-db-1').failed.add('app.service');
  const cure = drover.nodes.on(/systemctl restart/, { status: 1 });
  expect([await climb(drover), await climb(drover)]).toEqual(['start', 'reboot']);
  cure();
  drover.clock.advance(300_000);
  await drover.check();
  expect((await drover.status()).health.advice.join()).toContain('root disk');
  expect(await drover.finish()).toMatchObject({ kind: 'repair', state: 'succeeded' });
  expect(drover.aws.inputsOf('TerminateInstances')).toEqual([]);
});

test('an apply mends what no check has seen, and fails soon if that is all it has to do and it cannot', async () => {
  const file = consulCluster({ count: 1 });
  const drover = await deployWith(file);
  drover.nodes.named('shop-client-1').units.clear();
  expect((await drover.apply(file)).messages).toContain('Found on shop-client-1: consul.service is stopped');
  expect(drover.nodes.named('shop-client-1').units.has('consul.service')).toBe(true);

  await drover.check();
  breakConsul(drover, 'shop-client-1');
  const began = drover.clock.now();
  expect((await drover.tryApply(file)).failure).toMatchObject({ code: 'NODE_UNHEALTHY', node: 'shop-client-1' });
  expect([drover.clock.now() - began < 120_000, (await drover.status()).state]).toEqual([true, 'degraded']);
});

test('an apply says at once that the servers are down, if it has nothing that could help', async () => {
  const file = consulCluster({ count: 1 });
  const drover = await deployWith(file);
  breakConsul(drover, 'shop-server-1');
  expect((await drover.tryApply(file)).failure).toMatchObject({ code: 'SERVER_UNHEALTHY', step: 'Fix nodes' });
});

test('clients are added beside a sick server and a sick client', async () => {
  const drover = await deployWith(consulCluster());
  for (const name of ['shop-server-1', 'shop-client-1']) breakConsul(drover, name);
  await drover.apply(consulCluster({}, { count: 2 }));
  expect(drover.nodes.named('shop-client-2').units.has('consul.service')).toBe(true);
  expect(await drover.status()).toMatchObject({
    state: 'degraded',
    health: { problems: [{ node: 'shop-client-1' }, { node: 'shop-server-1' }] },
  });
});

test('a full volume is reported with its edit and grown first, and what it had broken is started', async () => {
  const fileWith = (size) => consulCluster({ ...SERVICE, volumes: { state: { size, mount: '/state' } } }, { count: 0 });
  const drover = await deployWith(fileWith(10));
  const node = drover.nodes.named('shop-server-3');
  node.used.set('/state', 10);
  expect(await climb(drover)).toBeUndefined();
  expect((await drover.status()).health.problems[0].reason).toContain('set groups.server.volumes.state.size to 20');
  expect((await drover.tryApply(fileWith(10))).failure.hint).toMatch(/^Free some space/);

  node.failed.add('app.service');
  drover.nodes.on(/systemctl restart/, () => (node.mounts.get('/state').Size === 10 ? { status: 1 } : undefined));
  const { messages } = await drover.apply(fileWith(20));
  expect(messages.find((message) => message.startsWith('Modifying'))).toBe('Modifying shop-server-3/state');
  expect([(await drover.status()).state, node.failed.size]).toEqual(['ready', 0]);
});

test('another fault right after a repair is mended in place, and only one that comes back costs a reboot', async () => {
  const drover = await deployWith(database({}, SERVICE));
  const node = drover.nodes.named('shop-db-1');
  node.failed.add('app.service');
  expect(await climb(drover)).toBe('start');
  node.mounts.clear();
  expect(await climb(drover)).not.toBe('reboot');
  expect(node.mounts.has('/data')).toBe(true);
  node.failed.add('app.service');
  expect(await climb(drover)).toBe('reboot');
});
