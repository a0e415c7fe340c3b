import { afterAll, beforeAll, expect, it } from 'vitest';
import { REGION } from './account.ts';
import { allow, outcome, startAccount, type Account } from './testing/account.ts';

let aws: Account;
let VPC;
beforeAll(async () => {
  aws = await startAccount();
  VPC = { VPCId: (await aws.admin.ec2.describeVpcs({})).Vpcs![0]!.VpcId, VPCRegion: REGION };
});
afterAll(() => aws?.close());

const create = async (Name, more = {}) =>
  (await aws.admin.route53.createHostedZone({ Name, CallerReference: Name, ...more })).HostedZone!.Id!.split('/')[2];
const change = (HostedZoneId, Action, Name, Value = '10.0.0.1') => ({
  HostedZoneId,
  ChangeBatch: { Changes: [{ Action, ResourceRecordSet: { Name, Type: 'A', TTL: 60, ResourceRecords: [{ Value }] } }] },
});

it('gives hosts the private zones of their VPC before the public ones, and refuses what Route 53 refuses', async () => {
  const { route53 } = aws.admin;
  const instance = await aws.launch();
  const [Id] = [await create('a.test', { VPC }), await create('b.test')];
  await route53.changeResourceRecordSets(change(Id, 'UPSERT', 'www.A.test'));
  expect(aws.hosts.networks.get(instance)!.zones).toEqual([
    { name: 'a.test.', addresses: { 'www.a.test.': ['10.0.0.1'] } },
    { name: 'b.test.', addresses: {} },
  ]);
  const { HostedZones } = await route53.listHostedZonesByName({ DNSName: 'a.test' });
  expect(HostedZones!.map(({ Name, Config }) => `${Name} ${Config!.PrivateZone}`)).toEqual([
    'a.test. true',
    'b.test. false',
  ]);
  await route53.changeTagsForResource({
    ResourceType: 'hostedzone',
    ResourceId: Id,
    AddTags: [{ Key: 'k', Value: 'v' }],
  });
  const { ResourceTagSet } = await route53.listTagsForResource({ ResourceType: 'hostedzone', ResourceId: Id });
  expect(ResourceTagSet!.Tags).toEqual([{ Key: 'k', Value: 'v' }]);

  expect(await outcome(create('a.test', { VPC, CallerReference: 'new' }))).toBe('ConflictingDomainExists');
  expect(await outcome(route53.deleteHostedZone({ Id }))).toBe('HostedZoneNotEmpty');
  for (const wrong of [change(Id, 'DELETE', 'www.a.test', '10.0.0.2'), change(Id, 'UPSERT', 'www.b.test')])
    expect(await outcome(route53.changeResourceRecordSets(wrong))).toBe('InvalidChangeBatch');
  await route53.changeResourceRecordSets(change(Id, 'DELETE', 'www.a.test'));
  await route53.deleteHostedZone({ Id });
  expect(await outcome(create('a.test', { VPC }))).toBe('HostedZoneAlreadyExists');
});

it('judges a change by the names of its records', async () => {
  const Id = await create('c.test');
  const names = { 'route53:ChangeResourceRecordSetsNormalizedRecordNames': ['ok.c.test'] };
  const { route53 } = await aws.role([allow('route53:Change*', '*', { 'ForAllValues:StringEquals': names })]);
  expect(await outcome(route53.changeResourceRecordSets(change(Id, 'UPSERT', 'OK.c.test.')))).toBe('ok');
  expect(await outcome(route53.changeResourceRecordSets(change(Id, 'UPSERT', 'no.c.test')))).toBe('AccessDenied');
});

it('judges the reading of a parameter by its tags', async () => {
  const { ssm } = await aws.role([allow('ssm:GetParameter', '*', { Null: { 'aws:ResourceTag/open': 'false' } })]);
  await aws.admin.ssm.putParameter({ Name: '/one', Type: 'SecureString', Value: 'one' });
  expect(await outcome(ssm.getParameter({ Name: '/one' }))).toBe('AccessDeniedException');
  await aws.admin.ssm.addTagsToResource({
    ResourceType: 'Parameter',
    ResourceId: '/one',
    Tags: [{ Key: 'open', Value: 'yes' }],
  });
  expect(await outcome(ssm.getParameter({ Name: '/one' }))).toBe('ok');
});

it('judges the reading of a secret by its tags', async () => {
  await aws.admin.secrets.createSecret({ Name: 'shared', SecretString: 'one', Tags: [{ Key: 'open', Value: 'yes' }] });
  await aws.admin.secrets.createSecret({ Name: 'private', SecretString: 'two' });
  const { secrets } = await aws.role([
    allow('secretsmanager:GetSecretValue', '*', { StringEquals: { 'aws:ResourceTag/open': 'yes' } }),
  ]);
  expect((await secrets.getSecretValue({ SecretId: 'shared' })).SecretString).toBe('one');
  expect(await outcome(secrets.getSecretValue({ SecretId: 'private' }))).toBe('AccessDeniedException');
});
