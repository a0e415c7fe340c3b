import { describe, expect, it } from 'vitest';
import { parseSpec } from '../../cluster-file/parse.ts';
import { toTagList } from '../../tags.ts';
import { fakeAws } from '../../testing/aws/fake-aws.ts';
import { addInstanceType } from '../../testing/aws/new-account.ts';
import { estimateCost } from './cost.ts';
import { openPriceList } from './price-list.ts';
import { checkQuotas } from './quotas.ts';

function layout(groups: object, more: object = {}) {
  const spec = parseSpec({ name: 'shop', groups, ...more });
  const placement = ({ securityGroups }) => ({
    vpcId: 'vpc-1',
    subnets: [],
    securityGroupIds: securityGroups,
    image: { rootSize: 10 },
  });
  return {
    spec,
    placements: Object.fromEntries(Object.entries(spec.groups).map(([name, group]) => [name, placement(group)])),
  };
}

describe('the cost', () => {
  const PRODUCTS = [
    ['EU-BoxUsage:t3.medium', 'Hrs', '0.1'],
    ['EUW1-EBS:VolumeUsage.gp3', 'GB-Mo', '0.5'],
  ];
  function priceList(products = PRODUCTS) {
    const { services: aws, log, pricing, store } = fakeAws();
    pricing.products.push('not JSON');
    for (const product of products) pricing.addPrice(...product);
    store.add('snap', { SnapshotId: 'snap-00000001', VolumeSize: 30 });
    const prices = openPriceList('eu-west-1', { now: () => 0 });
    return { log, cost: (wanted, applied?) => estimateCost(aws, prices, wanted, applied) };
  }

  it('falls when a cluster shrinks, and asks for each price once', async () => {
    const { cost, log } = priceList();
    await cost(layout({ app: {} }));
    expect(await cost(layout({ app: {} }), layout({ app: { count: 3 } }))).toMatchObject({ monthly: 78, change: -156 });
    expect(log.map(({ action }) => action)).toEqual(['GetProducts', 'GetProducts']);
  });

  it('counts volumes from snapshots and through CSI, but not those that the file brings', async () => {
    const volumes = { copy: { snapshot: 'snap-00000001' }, brought: { volumeIds: ['vol-00000001'] } };
    const app = {
      count: 1,
      roles: ['consul-server', 'nomad-server', 'nomad-client'],
      instanceType: 't3.medium',
      volumes,
    };
    const gibibytes = async (more) =>
      (await priceList().cost(layout({ app }, more))).items.find(({ item }) => item === 'gp3 GiB').quantity;
    expect(await gibibytes({})).toBe(40);
    expect(await gibibytes({ nomad: { csi: { ebs: { allowOnServers: true, volumes: { db: { size: 5 } } } } } })).toBe(
      45,
    );
  });

  it('says that spot instances are counted at the most that they can cost', async () => {
    expect(await priceList().cost(layout({ app: { spot: true } }))).toMatchObject({
      monthly: 78,
      notes: [expect.stringContaining('Spot')],
    });
  });

  it.each([
    ['missing', PRODUCTS.slice(1)],
    ['ambiguous', [...PRODUCTS, ['EU-BoxUsage:t3.medium', 'Hrs', '0.2']]],
    ['in another unit', [['EU-BoxUsage:t3.medium', 'Seconds', '0.1'], ...PRODUCTS.slice(1)]],
  ])('has no total when a price is %s', async (_, products) => {
    const cost = await priceList(products).cost(layout({ app: {} }));
    expect(cost).toMatchObject({
      monthly: undefined,
      change: undefined,
      notes: [expect.stringContaining('t3.medium')],
    });
  });
});

describe('the quotas', () => {
  const instance = (InstanceType: string, clusterId: string, more = {}) => ({
    InstanceType,
    Tags: toTagList({ 'drover:cluster-id': clusterId, 'drover:group': 'app' }),
    ...more,
  });

  async function check({ spec, placements }, limits: object, Instances: object[] = [], nodeRights = {}) {
    const aws = fakeAws();
    for (const fields of Instances) aws.store.add('i', { State: { Name: 'running' }, ...fields });
    if (Instances.length > 9) aws.refuse('DescribeInstances', 'RequestLimitExceeded');
    for (const name of ['t3.medium', 'm5.2xlarge', 'g5.xlarge']) addInstanceType(aws, name);
    for (const [code, value] of Object.entries(limits)) aws.quotas.values.set(code, value);
    const { problems, notes } = await checkQuotas({
      aws: aws.services,
      settings: { nodeRights },
      cluster: { id: 'own', name: 'shop', spec, pins: { placements }, aws: { partition: 'aws', region: 'eu-west-1' } },
    });
    return [...problems.map(({ path, message }) => `${path.join('.')}: ${message}`), ...notes];
  }
  const only = (text: string) => [expect.stringContaining(text)];

  it("count others' instances of the same family and market, and the cluster's own once", async () => {
    const running = [
      instance('t3.medium', 'own'),
      instance('m5.2xlarge', 'other'),
      instance('g5.xlarge', 'other'),
      instance('m5.2xlarge', 'other', { InstanceLifecycle: 'spot' }),
    ];
    expect(await check(layout({ app: { count: 2 } }), { 'L-1216C47A': 12 }, running)).toEqual([]);
    expect(await check(layout({ app: { count: 3 } }), { 'L-1216C47A': 12 }, running)).toEqual([
      "groups.app.count: the cluster needs 6 vCPUs of standard on-demand instances, and the account's quota is 12, of which 8 are in use elsewhere",
    ]);
  });

  it('hold spot and GPU instances to quotas of their own', async () => {
    expect(await check(layout({ app: { spot: true } }), { 'L-1216C47A': 0 })).toEqual([]);
    expect(await check(layout({ app: { spot: true } }), { 'L-34B43A08': 0 })).toEqual(only('standard spot'));
    expect(await check(layout({ app: { instanceType: 'g5.xlarge' } }), { 'L-DB2E81BA': 0 })).toEqual(only('G and VT'));
  });

  it('let a node keep the fallback type that it has', async () => {
    const file = layout({ app: { instanceType: ['m5.2xlarge', 't3.medium'] } });
    expect(await check(file, { 'L-1216C47A': 2 }, [instance('t3.medium', 'own')])).toEqual([]);
  });

  it('count provisioned IOPS', async () => {
    const volumes = { db: { size: 100, type: 'io2', iops: 3000 } };
    expect(await check(layout({ app: { volumes } }), { 'L-8D977E7E': 1000 })).toEqual(
      only('groups.app.volumes.db: the cluster needs 3,000 IOPS'),
    );
  });

  it("count Drover's own security groups and policies", async () => {
    const securityGroups = ['a', 'b', 'c', 'd'];
    expect(await check(layout({ app: { securityGroups } }), { 'L-2AFB9258': 5 })).toEqual([]);
    expect(
      await check(layout({ app: { securityGroups, count: 1, roles: ['consul-server'] } }), { 'L-2AFB9258': 5 }),
    ).toEqual(only("needs 6 security groups on an interface, 2 of them Drover's own"));
    const file = layout({
      app: { iam: { managedPolicies: [...'abcdefghi'].map((name) => `arn:aws:iam::aws:policy/${name}`) } },
    });
    expect(await check(file, { 'L-0DA4ABF3': 10 })).toEqual([]);
    expect(await check(file, { 'L-0DA4ABF3': 10 }, [], { guardArn: 'guard' })).toEqual(
      only('iam.managedPolicies: the cluster needs 11'),
    );
  });

  it('are only noted when the use cannot be read', async () => {
    expect(await check(layout({ app: {} }), { 'L-1216C47A': 0 }, Array(10).fill({}))).toEqual(
      only('The quotas on vCPUs were not checked'),
    );
  });
});
