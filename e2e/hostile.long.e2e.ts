import { EC2 } from '@aws-sdk/client-ec2';
import { ElasticLoadBalancingV2 } from '@aws-sdk/client-elastic-load-balancing-v2';
import { IAM } from '@aws-sdk/client-iam';
import { readClusterFile, readUpTo } from '@drover/core/cluster-file';
import { readdirSync, readFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { storeSecrets } from './testing/by-hand.ts';
import { applyThroughApi, ended, example, leftovers, ok } from './testing/clusters.ts';
import { createCorpVpcs } from './testing/corp-vpc.ts';
import { startSandbox, type Sandbox } from './testing/sandbox.ts';

/** Each list is built in its order, and deleted from its end. */
const ALONE = [
  ['csi'],
  ['node-groups', 'ingress'],
  ['nomad-alone', 'user-data'],
  ['rancher', 'vault'],
  ['platform', 'platform-production'],
];
const JOINED = ['starter', 'join-cluster', 'federation'];
const FOREIGN = ['join-consul', 'join-nomad', 'federation-foreign'];

/** Stands in for the servers that the foreign examples join. It also has what no example has: a balancer and an odd tag. */
const MAIN = {
  name: 'main',
  tags: { 'corp/cost center': '42' },
  loadBalancer: 'internal',
  consul: { datacenter: 'main' },
  groups: {
    server: {
      ...{ count: 1, roles: ['consul-server', 'nomad-server'], privateIps: ['172.31.0.10'] },
      ingress: ['tcp', 'udp'].map((protocol) => ({ protocol, ports: '4646-8501', cidrs: ['172.31.0.0/16'] })),
    },
  },
};

let sandbox: Sandbox;
let before;

/** GuardDuty's security groups stay in the VPCs that were there before. */
async function account() {
  const [ec2, elb, iam] = [new EC2(sandbox.aws), new ElasticLoadBalancingV2(sandbox.aws), new IAM(sandbox.aws)];
  const { Vpcs } = await ec2.describeVpcs({});
  const isGuardDutys = ({ GroupName }) =>
    Vpcs.some(({ VpcId }) => GroupName === `GuardDutyManagedSecurityGroup-${VpcId}`);
  const lists = {
    vpcs: Vpcs,
    subnets: (await ec2.describeSubnets({})).Subnets,
    internetGateways: (await ec2.describeInternetGateways({})).InternetGateways,
    natGateways: (await ec2.describeNatGateways({})).NatGateways.filter(({ State }) => State !== 'deleted'),
    addresses: (await ec2.describeAddresses({})).Addresses,
    securityGroups: (await ec2.describeSecurityGroups({})).SecurityGroups.filter((one) => !isGuardDutys(one)),
    volumes: (await ec2.describeVolumes({})).Volumes,
    snapshots: (await ec2.describeSnapshots({})).Snapshots,
    balancers: (await elb.describeLoadBalancers({})).LoadBalancers,
    targetGroups: (await elb.describeTargetGroups({})).TargetGroups,
    roles: (await iam.listRoles({})).Roles,
    profiles: (await iam.listInstanceProfiles({})).InstanceProfiles,
  };
  return Object.fromEntries(Object.entries(lists).map(([kind, all]) => [kind, all.length]));
}

beforeAll(async () => {
  sandbox = await startSandbox({ hosts: 'simulated', hostile: true });
  await createCorpVpcs(sandbox.aws);
  before = await account();
});
afterAll(() => sandbox?.stop());

const specOf = (name: string) => readClusterFile(example(`${name}.yaml`), readUpTo).spec;

async function remove(name: string) {
  const accepted = await sandbox.api('DELETE', `/v1/clusters/${name}?deleteVolumes=true`);
  const { state, failure } = await ended(sandbox, accepted.body);
  expect(state, JSON.stringify(failure)).toBe('succeeded');
  expect(await leftovers(sandbox, name)).toEqual([]);
}

async function createAndDelete(specs) {
  for (const spec of specs) await applyThroughApi(sandbox, spec);
  for (const spec of specs.toReversed()) {
    if (spec.deletionProtection) await applyThroughApi(sandbox, { ...spec, deletionProtection: false });
    await remove(spec.name);
  }
}

test('every example is among those below', () => {
  const files = readdirSync(example('')).filter((name) => name.endsWith('.yaml'));
  expect(files.sort()).toEqual([...ALONE.flat(), ...JOINED, ...FOREIGN].map((name) => `${name}.yaml`).sort());
});

test.concurrent.each([...ALONE, JOINED].map((names) => [names]))('%j: created and deleted', async (names) => {
  await createAndDelete(names.map(specOf));
});

test('the examples that join foreign servers are created and deleted', async () => {
  await applyThroughApi(sandbox, MAIN);
  const { env } = JSON.parse(
    await ok(sandbox.drover(['credentials', 'main', '--joining', '--json', '--dir', sandbox.directory])),
  );
  for (const spec of FOREIGN.map(specOf)) {
    for (const program of ['consul', 'nomad']) {
      const read = (name: string) => readFileSync(env[`DROVER_${program.toUpperCase()}_${name}`], 'utf8');
      const values = { ca: read('CA'), caKey: read('CA_KEY'), gossipKey: read('GOSSIP_KEY'), token: read('TOKEN') };
      await storeSecrets(sandbox, spec.name, spec[program]?.join ?? spec[program]?.federation ?? {}, values);
    }
    await createAndDelete([spec]);
  }
  await remove('main');
});

test('nothing is left, no right was lacking, and the account did resist', async () => {
  expect(await account()).toEqual(before);
  expect(await sandbox.denials()).toEqual([]);
  expect((await sandbox.calls()).map(({ action, outcome }) => `${action} ${outcome}`)).toEqual(
    expect.arrayContaining([
      'ReleaseAddress InvalidNetworkInterfaceID.NotFound',
      'CreateListener AccessDenied',
      'DeleteVpcEndpoints ok',
    ]),
  );
});
