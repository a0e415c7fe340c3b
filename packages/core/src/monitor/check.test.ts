import { expect, test } from 'vitest';
import { deployWith } from '../testing/deploy.ts';
import { webGroup } from '../testing/exposed.ts';
import { database, consulCluster } from '../testing/files.ts';

const FILE = consulCluster({ count: 1 }, {}, { backups: { every: '1d' } });

test('a sound cluster is left alone', async () => {
  const { aws, nodes, check, metrics } = await deployWith(database());
  await check();
  expect([aws.mutations(), nodes.log, metrics]).toEqual([
    ['SendCommand', 'TransactWriteItems'],
    [],
    ['ClusterDegraded 0 shop'],
  ]);
});

test('one command by tag reaches all nodes, and their answers are listed once', async () => {
  const { aws, check, status } = await deployWith({ groups: { web: { count: 120 } } });
  await check();
  expect(aws.inputsOf('SendCommand')).toMatchObject([{ Targets: expect.any(Array) }]);
  expect(aws.inputsOf('ListCommandInvocations').filter(({ NextToken }) => !NextToken)).toHaveLength(1);
  expect(new Set((await status()).nodes.map(({ health }) => health.state))).toEqual(new Set(['healthy']));
});

test("a node is unhealthy if its servers say so, whatever the node's own word", async () => {
  const { nodes, check, status } = await deployWith(FILE);
  nodes.on(/GET \/v1\/health\/state\/passing/, { status: 200, output: '[{"Node":"shop-server-1"}]' });
  await check();
  expect((await status()).health.problems).toEqual([
    { node: 'shop-client-1', reason: 'Consul does not list it as alive' },
  ]);
});

test('a node is asked twice before its silence counts', async () => {
  const { aws, check, status } = await deployWith(database());
  const { agent } = aws.ssm;
  for (const [lost, state] of [
    [1, 'ready'],
    [2, 'degraded'],
  ]) {
    let left = lost;
    aws.ssm.agent = (...given) => (left-- > 0 ? new Promise(() => undefined) : agent(...given));
    await check();
    expect((await status()).state).toBe(state);
  }
});

test('a dead node is repaired even if SSM refuses the check', async () => {
  const { aws, nodes, byHand, check, status } = await deployWith(FILE);
  await byHand('TerminateInstances', { InstanceIds: [nodes.named('shop-client-1').instanceId] });
  aws.refuse('SendCommand', 'AccessDeniedException');
  await check();
  expect((await status()).health.problems[0].reason).toContain('cannot look inside');
  expect(aws.inputsOf('StartExecution')).toHaveLength(1);
});

test('a cluster is degraded for as long as a node cannot be reached', async () => {
  const { aws, nodes, check, status } = await deployWith(database());
  aws.ssm.offline.add(nodes.named('shop-db-1').instanceId);
  await check();
  expect(await status()).toMatchObject({
    state: 'degraded',
    health: { problems: [{ node: 'shop-db-1', reason: 'SSM cannot reach it' }] },
  });
  aws.ssm.offline.clear();
  await check();
  expect((await status()).state).toBe('ready');
});

test('a cluster is degraded for as long as an exposed port has no healthy node, and no node is touched', async () => {
  const { aws, nodes, check, status } = await deployWith(webGroup());
  aws.elb.health.passes = ({ Id }) => Id === nodes.named('shop-web-1').instanceId;
  await check();
  expect((await status()).state).toBe('ready');
  aws.elb.health.passes = () => false;
  await check();
  expect(await status()).toMatchObject({
    state: 'degraded',
    health: { problems: [{ reason: expect.stringMatching(/the endpoint web.*Target.FailedHealthChecks/) }] },
  });
  aws.elb.health.passes = () => true;
  await check();
  expect([(await status()).state, aws.inputsOf('StartExecution')]).toEqual(['ready', []]);
});

test('an apply registers the nodes that the check missed in their target group, and ends the alarm', async () => {
  const { aws, check, status, apply } = await deployWith(webGroup());
  aws.store.of('tg')[0].targets = [];
  await check();
  expect((await status()).health.problems[0].reason).toContain('none is registered');
  await apply(webGroup());
  expect((await status()).state).toBe('ready');
});

test('a dead node is repaired even if the balancer cannot be asked', async () => {
  const { aws, nodes, byHand, check } = await deployWith(webGroup({ repair: 'auto' }));
  await byHand('TerminateInstances', { InstanceIds: [nodes.named('shop-web-1').instanceId] });
  aws.refuse('DescribeTargetHealth', 'AccessDenied');
  await check();
  expect(aws.inputsOf('StartExecution')).toHaveLength(1);
});

test('a dead client is replaced, but not while repair is paused', async () => {
  const { nodes, byHand, request, check, finish, status } = await deployWith(FILE);
  await byHand('TerminateInstances', { InstanceIds: [nodes.named('shop-client-1').instanceId] });
  await request('POST /v1/clusters/shop/pause');
  await check();
  await finish();
  expect([(await status()).state, nodes.running().length]).toEqual(['degraded', 1]);
  await request('POST /v1/clusters/shop/resume');
  await check();
  expect(await finish()).toMatchObject({ kind: 'repair', state: 'succeeded', caller: 'drover' });
  expect([(await status()).state, nodes.named('shop-client-1').units.has('consul.service')]).toEqual(['ready', true]);
});

test('servers that have lost their quorum are not replaced, and the status says what to do', async () => {
  const { aws, nodes, byHand, check, status } = await deployWith(consulCluster({}, { count: 0 }));
  await byHand('TerminateInstances', {
    InstanceIds: nodes
      .running()
      .slice(1)
      .map(({ instanceId }) => instanceId),
  });
  await check();
  expect(aws.inputsOf('StartExecution')).toEqual([]);
  expect((await status()).health.advice.join()).toContain('drover recover shop');
});

test('a backup that is due is started, and one that fails degrades the cluster', async () => {
  const { clock, nodes, check, finish, status } = await deployWith(FILE);
  nodes.on(/GET \/v1\/snapshot/, { status: 403, output: 'Permission denied' });
  clock.advance(86_400_000);
  await check();
  expect(await finish()).toMatchObject({ kind: 'backup', state: 'failed' });
  await check();
  expect(await status()).toMatchObject({
    state: 'degraded',
    health: { problems: [{ reason: expect.stringContaining('backup') }] },
  });
});
