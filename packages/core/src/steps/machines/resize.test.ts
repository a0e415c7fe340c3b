import { expect, test } from 'vitest';
import { fail } from '../../testing/aws/backend.ts';
import { addInstanceType } from '../../testing/aws/new-account.ts';
import { deploy, deployWith } from '../../testing/deploy.ts';
import { database } from '../../testing/files.ts';

const typed = (instanceType: string, more = {}) => database({}, { instanceType, ...more });
const DOWNTIME = 'allowDowntime=true';

test('a machine keeps its instance and its address, and needs consent', async () => {
  const { apply, requestApply, status, plan } = await deployWith(typed('m5.large'));
  const [{ instanceId, privateIp }] = (await status()).nodes;
  expect((await requestApply(typed('c5.large'))).body.hint).toContain('--allow-downtime');
  await apply(typed('c5.large'), DOWNTIME);
  expect((await status()).nodes).toMatchObject([{ instanceId, privateIp, instanceType: 'c5.large' }]);
  expect((await plan(typed('c5.large'))).changes).toEqual([]);
});

test('with no room for the new type, a machine that a failure left stopped runs with its former one', async () => {
  const { aws, startApply, runUntil, finish, tryApply, status } = await deployWith(typed('m5.large'));
  const [instance] = aws.store.of('i');
  let isDenied = true;
  aws.intercept('StartInstances', (_input, proceed) => {
    if (isDenied) fail('AccessDenied');
    return instance.InstanceType === 'c5.large' ? fail('InsufficientInstanceCapacity', '', 500) : proceed();
  });
  await startApply(typed('c5.large'), DOWNTIME);
  await runUntil('Retire instances');
  expect([(await finish()).state, instance.State.Name]).toEqual(['failed', 'stopped']);
  isDenied = false;
  await tryApply(typed('c5.large'), DOWNTIME).then(({ failure }) => expect(failure.code).toBe('NO_CAPACITY'));
  expect([instance.State.Name, instance.InstanceType]).toEqual(['running', 'm5.large']);
  expect((await status()).nodes[0].state).toBe('ready');
});

test.each([
  ['m5d.large', 'c5.large', {}, 'a stop would erase the instance store of m5d.large'],
  ['m5.large', 'c5.large', { spot: true }, 'EC2 cannot change the type of a spot instance'],
  ['m5.large', 'far.large', {}, 'does not offer the new type'],
])('from %s to %s with %o, the plan says why the machine is replaced', async (was, is, more, reason) => {
  const { aws, apply, plan } = deploy();
  addInstanceType(aws, 'm5d.large', { InstanceStorageInfo: { Disks: [{ Count: 1 }] } });
  addInstanceType(aws, 'far.large', { zones: 'bc' });
  const file = (instanceType: string) => ({ groups: { db: { instanceType, ...more } } });
  await apply(file(was));
  expect((await plan(file(is))).changes).toContainEqual(
    expect.objectContaining({ action: 'replace', needs: ['allow-replace'], reason: expect.stringContaining(reason) }),
  );
});
