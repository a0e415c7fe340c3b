import { expect, test } from 'vitest';
import { consul } from '../software/registry.ts';
import { deploy, deployWith } from '../testing/deploy.ts';
import { database, consulCluster } from '../testing/files.ts';
import { lend } from '../testing/stand-ins.ts';

test('nodes run in the private subnets of the network that the file asks for', async () => {
  const { aws, nodes } = await deployWith(database({}, { count: 2 }, { network: { create: { zones: 2 } } }));
  const subnets = nodes.running().map(({ instance }) => aws.store.get(instance.SubnetId).CidrBlock);
  expect(subnets).toEqual(['10.0.0.0/19', '10.0.32.0/19']);
  expect(nodes.running().map(({ instance }) => instance.PublicIpAddress)).toEqual([undefined, undefined]);
});

test('a quota that AWS enforces fails the apply before any instance is launched', async () => {
  const { aws, tryApply } = deploy();
  aws.refuse('CreateVpc', 'VpcLimitExceeded');
  const { failure } = await tryApply(database({}, {}, { network: { create: {} } }));
  expect(failure).toMatchObject({ code: 'QUOTA_EXCEEDED', step: 'Build network' });
  expect(aws.store.of('i')).toEqual([]);
});

test("the software's own resources are made, follow the nodes, and go when it no longer wants them", async () => {
  const wanted = {
    key: { kind: 'cluster-key', groups: ['server'] },
    name: { kind: 'private-name', name: 'db.example.com', groups: ['server'], clients: [] },
  };
  lend(consul, { aws: { ...consul.aws, resources: () => wanted } });
  const { aws, nodes, apply } = await deployWith(consulCluster({ count: 1 }, { count: 0 }));
  const [{ records }] = aws.route53.zones.values();
  expect(records).toMatchObject([
    { ResourceRecords: [{ Value: nodes.named('shop-server-1').instance.PrivateIpAddress }] },
  ]);
  expect(aws.kms.usable()).toHaveLength(1);
  delete wanted.name;
  await apply(consulCluster({ count: 1 }));
  expect([aws.route53.zones.size, aws.kms.usable().length]).toEqual([0, 1]);
});

test('a NAT gateway is made only once its subnet is available', async () => {
  const { aws, apply } = deploy();
  await apply(database({}, {}, { network: { create: { zones: 1 } } }));
  expect(aws.store.of('nat').map(({ State }) => State)).toEqual(['available']);
});

test.each([
  ['CreateNatGateway', 'InvalidSubnet'],
  ['CreateNatGateway', 'Gateway.NotAttached'],
  ['CreateListener', 'AccessDenied'],
  ['RegisterTargets', 'AccessDenied'],
  ['RegisterTargets', 'InvalidTargetException'],
])('%s is tried again while AWS lags with %s', async (action, code) => {
  const { aws, apply } = deploy();
  aws.refuse(action, code, { times: 3 });
  await apply(
    consulCluster({ count: 1 }, { count: 0 }, { network: { create: { zones: 1 } }, loadBalancer: 'internal' }),
  );
  expect(aws.store.of('tg').map(({ targets }) => targets.length)).toEqual([1]);
});

test("a load balancer's denial that lasts is reported as one", async () => {
  const { aws, tryApply } = deploy();
  aws.refuse('CreateListener', 'AccessDenied');
  const { failure } = await tryApply(consulCluster({ count: 1 }, {}, { loadBalancer: 'internal' }));
  expect(failure.code).toBe('AWS_DENIED');
});

test('only a cluster that has served has its nodes fixed', async () => {
  const { apply, phases } = deploy();
  await apply(database());
  expect(phases.slice(1, 3)).toEqual(['Build network', 'Inspect machines']);
  await apply(database({}, { count: 2 }));
  expect(phases).toContain('Fix nodes');
});
