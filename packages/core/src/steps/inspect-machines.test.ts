import { expect, test } from 'vitest';
import { tagValue } from '../tags.ts';
import { deployWith } from '../testing/deploy.ts';
import { database } from '../testing/files.ts';

test('an unchanged file changes nothing', async () => {
  const { aws, nodes, apply } = await deployWith(database());
  await apply(database());
  expect(aws.mutations().filter((action) => !/WriteItem|PutObject|StartExecution/.test(action))).toEqual([
    'SendCommand',
  ]);
  expect(aws.inputsOf('SendCommand')).toMatchObject([{ DocumentName: 'check' }]);
  expect(nodes.log).toEqual([]);
});

test('a stopped instance is started, and its new address is shown', async () => {
  const { nodes, byHand, apply, status } = await deployWith(database());
  const { instance } = nodes.named('shop-db-1');
  await byHand('StopInstances', { InstanceIds: [instance.id] });
  expect((await apply(database())).messages).toContain('Starting the stopped shop-db-1');
  expect(instance.State.Name).toBe('running');
  expect((await status()).nodes).toMatchObject([{ instanceId: instance.id, publicIp: instance.PublicIpAddress }]);
});

test('an instance that was terminated by hand is replaced, with the same volume', async () => {
  const { nodes, byHand, apply } = await deployWith(database());
  const { instanceId, mounts } = nodes.named('shop-db-1');
  await byHand('TerminateInstances', { InstanceIds: [instanceId] });
  await apply(database());
  expect(nodes.named('shop-db-1').mounts.get('/data')).toBe(mounts.get('/data'));
});

test("the file's tags are set and removed in place, and others are left", async () => {
  const { nodes, byHand, apply } = await deployWith(database({}, { tags: { old: '1' } }));
  const { instance } = nodes.named('shop-db-1');
  await byHand('CreateTags', { Resources: [instance.id], Tags: [{ Key: 'theirs', Value: '2' }] });
  await apply(database({}, { tags: { new: '3' } }));
  expect(['old', 'theirs', 'new'].map((key) => tagValue(instance.Tags, key))).toEqual([undefined, '2', '3']);
});

test('a volume that is lost after the plan gets no blank successor without consent', async () => {
  const { aws, nodes, byHand, startApply, finish, apply } = await deployWith(database());
  const { instanceId, mounts } = nodes.named('shop-db-1');
  await byHand('TerminateInstances', { InstanceIds: [instanceId] });
  await startApply(database());
  await byHand('DeleteVolume', { VolumeId: mounts.get('/data').id });
  expect((await finish()).failure).toMatchObject({ code: 'CONSENT_NEEDED', node: 'shop-db-1' });
  expect(aws.store.of('vol')).toEqual([]);
  await apply(database(), 'deleteVolumes=true');
  expect(nodes.named('shop-db-1').mounts.has('/data')).toBe(true);
});

test('a working node is not ended for an image that has been withdrawn', async () => {
  const { aws, nodes, tryApply } = await deployWith(database());
  const { instance } = nodes.named('shop-db-1');
  aws.store.all.delete(instance.ImageId);
  const { failure } = await tryApply(database({}, { cloudInit: { runcmd: ['true'] } }), 'allowReplace=true');
  expect([failure.code, instance.State.Name]).toEqual(['IMAGE_GONE', 'running']);
});
