import { EC2 } from '@aws-sdk/client-ec2';
import { ElasticLoadBalancingV2 } from '@aws-sdk/client-elastic-load-balancing-v2';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { applyThroughApi, ended, planOf, viewOf } from './testing/clusters.ts';
import { allowing, createDomain } from './testing/exposed.ts';
import { startSandbox, type Sandbox } from './testing/sandbox.ts';

let sandbox: Sandbox;
let elb: ElasticLoadBalancingV2;
let TargetGroupArn: string;

const fileWith = (more: object = {}) => ({
  name: 'api',
  groups: {
    app: {
      ...{ count: 2, disposable: true, spot: true, targetGroups: [TargetGroupArn] },
      ...{ ingress: [{ ports: 8080, cidrs: ['172.31.0.0/16'] }], ...more },
    },
  },
});

const targets = async () =>
  (await elb.describeTargetHealth({ TargetGroupArn })).TargetHealthDescriptions.map(
    ({ Target, TargetHealth }) => `${Target.Id} ${TargetHealth.State}`,
  ).sort();
const instances = async () => (await viewOf(sandbox, 'api')).nodes.map(({ instanceId }) => instanceId).sort();

beforeAll(async () => {
  sandbox = await startSandbox({ hosts: 'simulated' });
  elb = new ElasticLoadBalancingV2(sandbox.aws);
  const { Subnets } = await new EC2(sandbox.aws).describeSubnets({});
  const group = { Name: 'theirs', Protocol: 'HTTP', Port: 8080, VpcId: Subnets[0].VpcId } as const;
  [{ TargetGroupArn }] = (await elb.createTargetGroup(group)).TargetGroups;
  const balancer = { Name: 'theirs', Scheme: 'internal', Subnets: Subnets.map(({ SubnetId }) => SubnetId) } as const;
  const [{ LoadBalancerArn }] = (await elb.createLoadBalancer(balancer)).LoadBalancers;
  const DefaultActions = [{ Type: 'forward' as const, TargetGroupArn }];
  await elb.createListener({ LoadBalancerArn, Protocol: 'HTTP', Port: 80, DefaultActions });
});
afterAll(() => sandbox?.stop());

test("a target group of the user's is refused without its tag, and then follows the nodes", async () => {
  const { body } = await sandbox.api('POST', '/v1/clusters/api/plan', { body: fileWith() });
  expect(body.problems).toMatchObject([{ message: expect.stringContaining('not tagged') }]);
  await elb.addTags({ ResourceArns: [TargetGroupArn], Tags: allowing('api') });
  await applyThroughApi(sandbox, fileWith());
  await applyThroughApi(sandbox, fileWith({ instanceType: 'm5.large' }));
  expect(await targets()).toEqual((await instances()).map((id) => `${id} healthy`));
});

test('an exposed port gains TLS and loses it, and the plan is empty after each change', async () => {
  const { fields } = await createDomain(sandbox, 'api', 'example.com');
  for (const more of [{ healthPath: '/up' }, fields, {}]) {
    const file = fileWith({ instanceType: 'm5.large', expose: { api: { port: 8443, ...more } } });
    await applyThroughApi(sandbox, file);
    expect(await planOf(sandbox, file)).toEqual([]);
    const { LoadBalancers } = await elb.describeLoadBalancers({});
    const { LoadBalancerArn } = LoadBalancers.find(({ Type }) => Type === 'network');
    const { Listeners } = await elb.describeListeners({ LoadBalancerArn });
    expect(Listeners).toMatchObject([{ Protocol: more === fields ? 'TLS' : 'TCP' }]);
  }
});

test('a spot warning starts the drain, a delete leaves the target group empty, and no right was lacking', async () => {
  await sandbox.api('POST', '/v1/clusters/api/pause');
  const [doomed, other] = await instances();
  const detail = { 'instance-id': doomed, 'instance-action': 'terminate' };
  await sandbox.publishEvent({ source: 'aws.ec2', 'detail-type': 'EC2 Spot Instance Interruption Warning', detail });
  await expect.poll(targets, { timeout: 60_000 }).toEqual([`${other} healthy`]);
  const { state } = await ended(sandbox, (await sandbox.api('DELETE', '/v1/clusters/api')).body);
  expect([state, await targets(), await sandbox.denials()]).toEqual(['succeeded', [], []]);
});
