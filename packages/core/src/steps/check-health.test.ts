import { expect, test } from 'vitest';
import { deploy, deployWith } from '../testing/deploy.ts';
import { consulCluster } from '../testing/files.ts';
import { failure } from '../testing/node-actions.ts';

test('a cluster is not ready while the software misses one of its nodes', async () => {
  const { nodes, startApply, runUntil, finish, status } = deploy();
  await startApply(consulCluster({ count: 1 }));
  await runUntil('Check health');
  nodes.named('shop-client-1').units.clear();
  nodes.on(/client-1 logs/, { output: 'no route to host' });
  expect((await finish()).failure).toMatchObject({
    code: 'AGENT_NOT_JOINED',
    step: 'Check health',
    node: 'shop-client-1',
    log: 'no route to host',
  });
  expect((await status()).state).toBe('failed');
});

test('a roll stops at the first server that does not come back healthy', async () => {
  const { aws, nodes, startApply, runUntil, finish } = await deployWith(consulCluster({}, { count: 0 }));
  await startApply(consulCluster({ instanceType: 'c5.large' }, { count: 0 }));
  await runUntil('Check health');
  nodes.running().at(-1).units.clear();
  expect((await finish()).failure).toMatchObject({ code: 'SERVER_UNHEALTHY', step: 'Check health' });
  expect(aws.inputsOf('TerminateInstances')).toHaveLength(1);
});

test('endcmd runs only once the cluster is healthy, and its failure fails the apply', async () => {
  const { nodes, tryApply } = deploy();
  nodes.on(/client-1 await-stage done/, failure('USER_DATA_FAILED'));
  const operation = await tryApply(consulCluster({ count: 1 }, { cloudInit: { endcmd: ['false'] } }));
  expect(operation.failure).toMatchObject({ code: 'USER_DATA_FAILED', node: 'shop-client-1' });
  expect(nodes.log.filter((line) => /autopilot|client-1 open-gate .*joined/.test(line))).toEqual([
    'shop-server-1 GET /v1/operator/autopilot/health',
    expect.stringContaining('shop-client-1 open-gate'),
  ]);
});

test('an apply that found nothing wrong goes on to the workloads with no second look', async () => {
  const { apply, phases } = deploy();
  await apply(consulCluster({ count: 1 }));
  expect(phases[phases.indexOf('Check health') + 1]).toBe('Run workloads');
});
