import { expect, test } from 'vitest';
import { consul } from '../software/registry.ts';
import { deployWith } from '../testing/deploy.ts';
import { consulCluster } from '../testing/files.ts';
import { lend } from '../testing/stand-ins.ts';

test('a renewal makes the role that a workload lacks, and hands its software the same external id until a rotation', async () => {
  const file = consulCluster({ count: 1 }, { count: 0 });
  const { aws, clock, check, finish, succeed } = await deployWith(file);
  const rights = [{ Effect: 'Allow', Action: ['ec2:DescribeVolumes'], Resource: ['*'] }];
  const handed = [];
  lend(consul, {
    aws: { ...consul.aws, workloadRoles: () => ({ 'consul.demo': { title: 'a demo', groups: [], rights } }) },
    rotation: { ...consul.rotation, renew: async ({ pins }) => void handed.push(pins.workloadRoles['consul.demo']) },
  });
  for (const days of [31, 31]) {
    clock.advance(days * 86_400_000);
    await check();
    await finish();
  }
  const [role] = aws.store.of('role');
  expect(handed).toEqual([handed[0], { arn: expect.stringContaining(role.RoleName), externalId: expect.any(String) }]);
  expect(handed[1]).toEqual(handed[0]);
  const trusted = () => JSON.parse(role.AssumeRolePolicyDocument).Statement[0].Condition.StringEquals['sts:ExternalId'];
  expect(trusted()).toBe(handed[0].externalId);

  await succeed('POST /v1/clusters/shop/rotate?allowDowntime=true');
  expect(trusted()).not.toBe(handed[0].externalId);
  clock.advance(31 * 86_400_000);
  await check();
  await finish();
  expect(handed.at(-1).externalId).toBe(trusted());
});
