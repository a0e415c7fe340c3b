import { expect, test } from 'vitest';
import { deploy, deployWith } from '../testing/deploy.ts';
import { database } from '../testing/files.ts';

test('a plan lists the changes and their cost, and changes nothing', async () => {
  const { aws, plan } = deploy();
  aws.pricing.addPrice('EU-BoxUsage:t3.medium', 'Hrs', '0.1');
  aws.pricing.addPrice('EU-EBS:VolumeUsage.gp3', 'GB-Mo', '0.5');
  aws.pricing.addPrice('EU-PublicIPv4:InUseAddress', 'Hrs', '0');
  const { changes, cost } = await plan(database());
  expect(changes.map(({ action, name }) => `${action} ${name}`)).toEqual(
    expect.arrayContaining(['create shop-db-1', 'create shop-db-1/data']),
  );
  expect(cost.monthly).toBe(0.1 * 730 + 0.5 * (8 + 10));
  expect(aws.mutations()).toEqual([]);
});

test('a plan gives the number of rounds, and tells of a surge', async () => {
  const { plan } = await deployWith(database({}, { count: 3 }));
  expect(await plan(database({}, { count: 3 }))).toMatchObject({ rounds: 0, notes: [] });
  const { rounds, notes } = await plan(database({}, { count: 3, maxSurge: 1, cloudInit: { runcmd: ['true'] } }));
  expect(rounds).toBe(5);
  expect(notes.slice(0, 2)).toEqual(['The nodes change in 5 rounds.', 'Group db gets up to 1 temporary node first.']);
});

test('a plan shows a rule that was added by hand', async () => {
  const { aws, plan } = await deployWith(database());
  aws.store
    .of('sg')[0]
    .IpPermissions.push({ IpProtocol: 'tcp', FromPort: 22, ToPort: 22, IpRanges: [{ CidrIp: '0.0.0.0/0' }] });
  expect((await plan(database())).changes).toMatchObject([
    { name: 'groups/db', reason: 'its rules were changed by hand' },
  ]);
});

test.each([
  ['names what the account lacks', database({}, { keyName: 'ops' }), 'groups.db.keyName'],
  ['would shrink a volume', database({ size: 5 }), 'groups.db.volumes.data.size'],
  ['needs more than a quota', database({}, { count: 3 }), 'groups.db.count'],
])('a file that %s is refused at its field', async (_, file, path) => {
  const { aws, requestApply } = await deployWith(database());
  aws.quotas.values.set('L-1216C47A', 4);
  const { status, body } = await requestApply(file);
  expect([status, body.problems.map((problem) => problem.path.join('.'))]).toEqual([422, [path]]);
});

test('a plan says which tag cannot go on an IAM role, and only if there is such a role', async () => {
  const { plan } = deploy();
  const notes = async (group: object) =>
    (await plan(database({}, group, { tags: { Dept: 'R&D', Team: 'core' } }))).notes.filter((note) => /tag/.test(note));
  expect(await notes({ iam: { statements: [{ Action: 's3:ListAllMyBuckets', Resource: '*' }] } })).toEqual([
    expect.stringContaining('The tag Dept cannot go on the IAM role of db'),
  ]);
  expect(await notes({})).toEqual([]);
});
