import { EC2 } from '@aws-sdk/client-ec2';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { applyThroughApi, ended, leftovers, planOf, viewOf } from './testing/clusters.ts';
import { startSandbox, type Sandbox } from './testing/sandbox.ts';
import { byHand, succeeded } from './testing/upkeep.ts';

let sandbox: Sandbox;
let ec2: EC2;
beforeAll(async () => {
  sandbox = await startSandbox({ hosts: 'simulated' });
  ec2 = new EC2(sandbox.aws);
});
afterAll(() => sandbox?.stop());

const fleet = (app: object = {}, more: object = {}) => ({
  name: 'fleet',
  groups: { app: { count: 2, volumes: { data: { size: 2, mount: '/data' } }, ...app } },
  ...more,
});
/** A new type alone would keep the instances. */
const replacedAs = (instanceType: string) => ({ instanceType, cloudInit: { runcmd: [`echo ${instanceType}`] } });
const put = (body: { name: string }, query = '') => sandbox.api('PUT', `/v1/clusters/${body.name}${query}`, { body });
const nodes = async () => (await viewOf(sandbox, 'fleet')).nodes;
const volumeIds = (all) => all.map(({ volumes }) => volumes.map(({ volumeId }) => volumeId));
const nodeLines = async (spec) => (await planOf(sandbox, spec)).filter((line) => !line.includes(' cluster '));

describe('a fleet of plain machines', () => {
  beforeAll(() => applyThroughApi(sandbox, fleet()));

  test('is rolled one node at a time, only with consent, and its volumes follow', async () => {
    const [before, changed] = [await nodes(), fleet(replacedAs('m5.large'))];
    expect(await nodeLines(changed)).toEqual(['replace node fleet-app-1', 'replace node fleet-app-2']);
    expect((await put(changed)).body).toMatchObject({
      code: 'CONSENT_NEEDED',
      hint: expect.stringContaining('--allow-replace'),
    });

    const { events } = await applyThroughApi(sandbox, changed, '?allowReplace=true');
    expect(events.map(({ message }) => message).filter((message) => /^(Replacing|Launching)/.test(message))).toEqual([
      'Replacing fleet-app-1: cloudInit.runcmd changed',
      'Launching 1 instance',
      'Replacing fleet-app-2: cloudInit.runcmd changed',
      'Launching 1 instance',
    ]);
    const after = await nodes();
    expect(after.map(({ instanceType }) => instanceType)).toEqual(['m5.large', 'm5.large']);
    expect(volumeIds(after)).toEqual(volumeIds(before));
    await applyThroughApi(sandbox, fleet({ maxUnavailable: 2 }), '?allowReplace=true');
  });

  test('grows, retypes, adds and removes volumes in place, and refuses to shrink one', async () => {
    const before = await nodes();
    const data = { size: 4, type: 'io2', iops: 200, mount: '/data' };
    await applyThroughApi(sandbox, fleet({ volumes: { data, cache: { size: 1, mount: '/cache', retain: false } } }));
    const { Volumes } = await ec2.describeVolumes({ VolumeIds: volumeIds(before).flat() });
    expect(Volumes!.map(({ Size, VolumeType, Iops }) => [Size, VolumeType, Iops].join())).toEqual([
      '4,io2,200',
      '4,io2,200',
    ]);
    expect((await nodes())[0].volumes.map(({ name, device, size }) => [name, device, size].join())).toEqual([
      'cache,/dev/sdg,1',
      'data,/dev/sdf,4',
    ]);

    expect((await put(fleet())).body.problems).toMatchObject([{ path: ['groups', 'app', 'volumes', 'data', 'size'] }]);
    const without = fleet({ volumes: { data: { size: 4, mount: '/data' } } });
    expect((await put(without)).body.hint).toContain('--delete-volumes');
    await applyThroughApi(sandbox, without, '?deleteVolumes=true');
    expect((await nodes()).map(({ instanceId }) => instanceId)).toEqual(before.map(({ instanceId }) => instanceId));
    expect((await leftovers(sandbox, 'fleet')).filter((id) => id!.startsWith('vol-'))).toHaveLength(4);
  });

  const grown = (app: object = {}, more: object = {}) =>
    fleet({ volumes: { data: { size: 4, mount: '/data' } }, ...app }, more);

  test('shows and mends what was changed by hand', async () => {
    const [first, second] = await nodes();
    const { SecurityGroups } = await ec2.describeSecurityGroups({
      Filters: [{ Name: 'tag:drover:cluster', Values: ['fleet'] }],
    });
    await ec2.authorizeSecurityGroupIngress({
      GroupId: SecurityGroups![0].GroupId,
      IpPermissions: [{ IpProtocol: 'tcp', FromPort: 23, ToPort: 23, IpRanges: [{ CidrIp: '0.0.0.0/0' }] }],
    });
    await ec2.createTags({ Resources: [first.instanceId], Tags: [{ Key: 'Name', Value: 'mine' }] });
    await ec2.stopInstances({ InstanceIds: [first.instanceId] });
    await ec2.terminateInstances({ InstanceIds: [second.instanceId] });
    expect(await planOf(sandbox, grown())).toEqual([
      'update node fleet-app-1',
      'replace node fleet-app-2',
      'update tags fleet-app-1',
      expect.stringMatching(/^update security group/),
    ]);
    await applyThroughApi(sandbox, grown());
    expect(await planOf(sandbox, grown())).toEqual([]);
    expect(volumeIds(await nodes())).toEqual(volumeIds([first, second]));
  });

  test('keeps the volume of a node that is scaled away, and uses it again when the node comes back', async () => {
    const [kept] = volumeIds(await nodes())[1];
    const { kept: listed } = await applyThroughApi(sandbox, grown({ count: 1 }), '?allowRemove=true');
    expect(listed).toMatchObject([{ id: kept, name: 'fleet-app-2/data' }]);
    const { changes } = (await sandbox.api('POST', '/v1/clusters/fleet/plan', { body: grown() })).body;
    expect(changes.at(-1).reason).toContain(`${kept} is taken into use`);
    await applyThroughApi(sandbox, grown());
    expect(volumeIds(await nodes())[1]).toEqual([kept]);
    expect((await sandbox.api('GET', '/v1/volumes')).body.volumes).toEqual([]);
  });

  test('replaces one node on request, and stops a roll between two nodes when cancelled', async () => {
    const ids = async () => (await nodes()).map(({ instanceId }) => instanceId);
    const before = await ids();
    const replacing = await sandbox.api('POST', '/v1/clusters/fleet/nodes/fleet-app-2/replace?allowReplace=true');
    expect(await ended(sandbox, replacing.body)).toMatchObject({ state: 'succeeded' });
    const between = await ids();
    expect(between.map((id, index) => id === before[index])).toEqual([true, false]);

    const { body: rolling } = await put(grown(replacedAs('c5.xlarge')), '?allowReplace=true');
    await expect.poll(async () => (await ids())[0], { timeout: 60_000, interval: 20 }).not.toBe(between[0]);
    await sandbox.api('POST', '/v1/clusters/fleet/cancel');
    expect((await ended(sandbox, rolling)).failure.code).toBe('CANCELLED');
    expect((await nodes()).map(({ state, instanceType }) => `${state} ${instanceType}`)).toEqual([
      'ready c5.xlarge',
      'ready t3.medium',
    ]);

    // Neither the rest of the roll, nor a start or a modification that EC2 refuses, comes with a replacement.
    const [stopped, other] = [(await byHand(sandbox, 'fleet', 'stopped', ['fleet-app-1']))[0], (await ids())[1]];
    await ec2.modifyVolume({ VolumeId: stopped.volumes[0].volumeId, VolumeType: 'io1', Iops: 100 });
    await sandbox.addFault({ kind: 'error', action: 'StartInstances', code: 'InsufficientInstanceCapacity', times: 9 });
    await sandbox.addFault({ kind: 'error', action: 'ModifyVolume', code: 'IncorrectModificationState', times: 9 });
    const again = await sandbox.api('POST', '/v1/clusters/fleet/nodes/fleet-app-1/replace?allowReplace=true');
    const { events } = await succeeded(sandbox, again.body).finally(() => sandbox.clearFaults());
    expect(events.map(({ message }) => message).join()).toContain('EC2 did not modify');
    expect(await ids()).toEqual([expect.not.stringMatching(stopped.instanceId), other]);
    await applyThroughApi(sandbox, grown({}, { deletionProtection: true }), '?allowReplace=true');
  });

  test('cannot be deleted while protected; its kept volumes outlive it, to be adopted or deleted', async () => {
    expect((await sandbox.api('DELETE', '/v1/clusters/fleet')).body.code).toBe('DELETION_PROTECTED');
    await applyThroughApi(sandbox, grown());
    const [[first], [second]] = volumeIds(await nodes());
    await ended(sandbox, (await sandbox.api('DELETE', '/v1/clusters/fleet')).body);
    expect((await sandbox.api('DELETE', `/v1/volumes/fleet/${second}`)).status).toBe(200);

    await applyThroughApi(sandbox, fleet({ count: 1, volumes: { data: { size: 4, mount: '/data', adopt: true } } }));
    expect(volumeIds(await nodes())).toEqual([[first]]);
    await ended(sandbox, (await sandbox.api('DELETE', '/v1/clusters/fleet?deleteVolumes=true')).body);
    expect(await leftovers(sandbox, 'fleet')).toEqual([]);
  });
});

describe('a volume', () => {
  const owner = (name: string, data: object) => ({ name, groups: { app: { volumes: { data } } } });
  const diskOf = async (name: string) => (await viewOf(sandbox, name)).nodes[0].volumes[0].volumeId;
  const removed = async (name: string, query = '') =>
    ended(sandbox, (await sandbox.api('DELETE', `/v1/clusters/${name}${query}`)).body);

  test('that is offered to another cluster outlives delete --delete-volumes', async () => {
    await applyThroughApi(sandbox, owner('giver', { size: 1 }));
    const id = await diskOf('giver');
    await ec2.createTags({ Resources: [id], Tags: [{ Key: 'drover:allow', Value: 'taker' }] });
    expect((await removed('giver', '?deleteVolumes=true')).kept).toMatchObject([{ id }]);
  });

  test('is named though EC2 denies that at first, and its record can go after it was deleted by hand', async () => {
    await sandbox.addFault({
      kind: 'error',
      service: 'ec2',
      action: 'CreateTags',
      code: 'UnauthorizedOperation',
      status: 403,
    });
    await applyThroughApi(sandbox, owner('lagging', { size: 1 }));
    const VolumeId = await diskOf('lagging');
    await removed('lagging');
    await ec2.deleteVolume({ VolumeId });
    expect((await sandbox.api('DELETE', `/v1/volumes/lagging/${VolumeId}`)).status).toBe(200);
  });
});

test('an instance that has lost its tags is named, not taken for gone', async () => {
  await applyThroughApi(sandbox, { name: 'untagged', groups: { app: {} } });
  const [{ instanceId }] = (await viewOf(sandbox, 'untagged')).nodes;
  await ec2.deleteTags({ Resources: [instanceId], Tags: [{ Key: 'drover:cluster-id' }] });
  const { failure } = await ended(sandbox, (await sandbox.api('DELETE', '/v1/clusters/untagged')).body);
  expect(failure).toMatchObject({ code: 'INSTANCE_NOT_TERMINATED', message: expect.stringContaining(instanceId) });
});

test('no call was denied', async () => expect(await sandbox.denials()).toEqual([]));

test('a roll of many rounds goes from one execution to the next, as one operation', async () => {
  const file = (instanceType: string) => ({
    name: 'many',
    groups: { app: { count: 21, ...replacedAs(instanceType) } },
  });
  await applyThroughApi(sandbox, file('m5.large'));
  const { id } = await applyThroughApi(sandbox, file('c5.xlarge'), '?allowReplace=true');
  const executions = (await sandbox.executions()).filter(({ name }) => name.startsWith(id));
  expect(executions.map(({ name }) => name)).toEqual([id, `${id}-round-20`]);
  expect(await planOf(sandbox, file('c5.xlarge'))).toEqual([]);
});
