import { expect, test } from 'vitest';
import { deployWith } from '../testing/deploy.ts';
import { database, consulCluster } from '../testing/files.ts';

const replaced = ({ messages }) => messages.flatMap((message) => /^Replacing (.*):/.exec(message)?.[1] ?? []);

test('servers are replaced one at a time, the leader last', async () => {
  const { consul, apply } = await deployWith(consulCluster({}, { count: 0 }));
  consul.leader = 'shop-server-2';
  const operation = await apply(consulCluster({ instanceType: 'c5.large' }, { count: 0 }));
  expect(replaced(operation)).toEqual(['shop-server-1', 'shop-server-3', 'shop-server-2']);
});

test('no server is chosen while the quorum cannot spare it', async () => {
  const { aws, nodes, attempt } = await deployWith(consulCluster({}, { count: 0 }));
  nodes.named('shop-server-3').units.clear();
  nodes.on(/systemctl restart/, { status: 1 });
  const operation = await attempt('POST /v1/clusters/shop/nodes/shop-server-2/replace');
  expect(operation.failure).toMatchObject({
    code: 'QUORUM_AT_RISK',
    step: 'Choose nodes',
    hint: expect.stringContaining('Fix shop-server-3 first'),
  });
  expect(replaced(operation)).toEqual([]);
  expect(aws.inputsOf('TerminateInstances')).toEqual([]);
});

test('no client is disturbed while the servers have no leader', async () => {
  const { aws, nodes, tryApply } = await deployWith(consulCluster());
  for (const name of ['shop-server-2', 'shop-server-3']) nodes.named(name).units.clear();
  nodes.on(/systemctl restart/, { status: 1 });
  const { failure } = await tryApply(consulCluster({}, { instanceType: 'c5.large' }));
  expect(failure).toMatchObject({ code: 'QUORUM_LOST', step: 'Choose nodes' });
  expect(aws.inputsOf('TerminateInstances')).toEqual([]);
});

test('a replacement that the plan did not show needs consent', async () => {
  const { nodes, startApply, finish } = await deployWith(database());
  const { instance } = nodes.named('shop-db-1');
  await startApply(database());
  instance.InstanceType = 'c5.large';
  expect((await finish()).failure).toMatchObject({ code: 'CONSENT_NEEDED', node: 'shop-db-1' });
  expect(instance.State.Name).toBe('running');
});
