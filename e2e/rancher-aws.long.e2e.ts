import { EC2 } from '@aws-sdk/client-ec2';
import { ElasticLoadBalancingV2 } from '@aws-sdk/client-elastic-load-balancing-v2';
import { Route53 } from '@aws-sdk/client-route-53';
import { SecretsManager } from '@aws-sdk/client-secrets-manager';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { ended, leftovers, viewOf } from './testing/clusters.ts';
import { startSandbox } from './testing/sandbox.ts';

// What Rancher needs of AWS. Simulated hosts run no k3s, so a password that is too short ends each apply at Bootstrap.

const NAME = 'rancher.example.com';
let sandbox, ec2, route53, zoneId, file, tagKey;

const applied = async () => ended(sandbox, (await sandbox.api('PUT', '/v1/clusters/ranch', { body: file })).body);
const Filters = () => [{ Name: 'tag-key', Values: [tagKey] }];

async function valuesIn(HostedZoneId, type) {
  const { ResourceRecordSets } = await route53.listResourceRecordSets({ HostedZoneId });
  return ResourceRecordSets.filter(({ Type }) => Type === type).flatMap((set) =>
    set.ResourceRecords.map(({ Value }) => Value),
  );
}

beforeAll(async () => {
  sandbox = await startSandbox({ hosts: 'simulated' });
  [ec2, route53] = [new EC2(sandbox.aws), new Route53(sandbox.aws)];
  zoneId = (await route53.createHostedZone({ Name: 'example.com', CallerReference: 'a' })).HostedZone.Id.split('/').at(
    -1,
  );
  await route53.changeTagsForResource({
    ResourceType: 'hostedzone',
    ResourceId: zoneId,
    AddTags: [{ Key: 'drover:allow', Value: 'ranch' }],
  });
  for (const Value of ['ranch', 'other']) {
    await new SecretsManager(sandbox.aws).createSecret({
      Name: `for-${Value}`,
      SecretString: 'short',
      Tags: [{ Key: 'drover:allow', Value }],
    });
  }
  file = {
    name: 'ranch',
    network: { create: { zones: 2 } },
    rancher: {
      hostname: NAME,
      hostedZone: zoneId,
      adminPassword: { secret: 'for-ranch' },
      clusters: { demo: { awsCloudProvider: true, ebsCsi: true } },
    },
    groups: {
      server: { count: 3, roles: ['rancher-server'] },
      node: { roles: ['k8s-etcd', 'k8s-control-plane', 'k8s-worker'], kubernetes: { cluster: 'demo' } },
    },
  };
});
afterAll(() => sandbox?.stop());

test("a plan refuses another cluster's secret", async () => {
  const body = { ...file, rancher: { ...file.rancher, adminPassword: { secret: 'for-other' } } };
  const reply = await sandbox.api('POST', '/v1/clusters/ranch/plan', { body });
  expect(reply.body.problems).toMatchObject([{ path: ['rancher', 'adminPassword'] }]);
});

test('three servers get both names and a balancer, and the cluster its tags and hop limit', async () => {
  expect((await applied()).failure).toMatchObject({ code: 'SECRET_UNUSABLE', step: 'Bootstrap' });
  const { nodes } = await viewOf(sandbox, 'ranch');
  const zone = (await route53.listHostedZonesByName({ DNSName: NAME })).HostedZones.find(
    ({ Name }) => Name === `${NAME}.`,
  );
  const servers = nodes.filter(({ group }) => group === 'server').map(({ privateIp }) => privateIp);
  expect((await valuesIn(zone.Id, 'A')).sort()).toEqual(servers.sort());

  const elb = new ElasticLoadBalancingV2(sandbox.aws);
  expect(await valuesIn(zoneId, 'CNAME')).toEqual(
    (await elb.describeLoadBalancers({})).LoadBalancers.map(({ DNSName }) => DNSName),
  );
  const [{ TargetGroupArn }] = (await elb.describeTargetGroups({})).TargetGroups;
  const { Attributes } = await elb.describeTargetGroupAttributes({ TargetGroupArn });
  expect(Attributes).toContainEqual({ Key: 'preserve_client_ip.enabled', Value: 'false' });

  const InstanceIds = [nodes.find(({ group }) => group === 'node').instanceId];
  const [instance] = (await ec2.describeInstances({ InstanceIds })).Reservations[0].Instances;
  tagKey = instance.Tags.find(({ Key }) => Key.startsWith('kubernetes.io/cluster/')).Key;
  expect(instance.MetadataOptions.HttpPutResponseHopLimit).toBe(2);
  expect((await ec2.describeSubnets({ Filters: Filters() })).Subnets).toHaveLength(4);
});

test('a rule that the cloud controller adds to its one group outlasts an apply', async () => {
  const tagged = async () => (await ec2.describeSecurityGroups({ Filters: Filters() })).SecurityGroups;
  const rule = { IpProtocol: 'tcp', FromPort: 30000, ToPort: 30000, IpRanges: [{ CidrIp: '10.0.0.0/16' }] };
  await ec2.authorizeSecurityGroupIngress({ GroupId: (await tagged())[0].GroupId, IpPermissions: [rule] });
  expect((await applied()).failure.step).toBe('Bootstrap');
  expect(await tagged()).toMatchObject([{ IpPermissions: [rule] }]);
});

test('delete removes both names, and lists the volume that Kubernetes made', async () => {
  const TagSpecifications = [{ ResourceType: 'volume', Tags: [{ Key: tagKey, Value: 'owned' }] }];
  const { VolumeId } = await ec2.createVolume({
    AvailabilityZone: `${sandbox.aws.region}a`,
    Size: 1,
    TagSpecifications,
  });
  const operation = await ended(sandbox, (await sandbox.api('DELETE', '/v1/clusters/ranch')).body);
  expect(operation.failure).toBeUndefined();
  expect(operation.kept).toMatchObject([{ kind: 'volume', id: VolumeId }]);
  expect((await route53.listHostedZonesByName({})).HostedZones.map(({ Name }) => Name)).toEqual(['example.com.']);
  expect([await valuesIn(zoneId, 'CNAME'), await valuesIn(zoneId, 'TXT'), await leftovers(sandbox, 'ranch')]).toEqual([
    [],
    [],
    [],
  ]);
});
