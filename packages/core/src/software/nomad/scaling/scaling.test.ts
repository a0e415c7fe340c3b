import { expect, test } from 'vitest';
import { clusterOf, GROUPS, secrets } from '../../kit/testing/cluster.ts';
import { clientId } from '../health.ts';
import { nomadScaling } from './scaling.ts';

const ZONES = ['eu-west-1a', 'eu-west-1b'];
const idOf = (index: number) => clientId({ secrets }, { name: `shop-client-${index}` });
const rule = (LTarget: string, Operand: string, RTarget = '') => ({ Constraints: [{ LTarget, Operand, RTarget }] });
const volume = (Type: string) => ({ Volumes: { data: { Type, Source: 'orders' } } });

/** Asks about one job, of which `queued` copies wait and one runs on each of `on`, beside clients with 4,000 MB. */
function demand({ clients = 0, queued = 0, on = [], memory = 1500, group = {}, job = {}, spurned = [] }) {
  const client = { roles: ['nomad-client'], meta: { disk: 'ssd,big' }, autoscale: { min: clients, max: 9 } };
  const cluster = clusterOf({ nomad: { csi: { ebs: {} } }, groups: { ...GROUPS, fixed: GROUPS.client, client } });
  cluster.pins.placements.client = {
    image: { architecture: 'amd64' },
    memory: 4096,
    cpu: 5000,
    instanceTypes: [{ zones: ZONES }],
  };
  cluster.pins.networks.client = { subnets: ZONES.map((zone) => ({ zone })) };
  const indexes = Array.from({ length: clients }, (_, at) => at + 1);
  const { Type = 'service' } = job;
  const Tasks = [{ Driver: 'docker', Resources: { CPU: 100, MemoryMB: memory } }];
  const answers = {
    '/v1/evaluations': queued > 0 ? [{ Namespace: 'default', JobID: 'web', Type }] : [],
    '/v1/nodes': indexes.map((index) => ({
      ...{
        ID: idOf(index),
        Status: 'ready',
        SchedulingEligibility: 'eligible',
        Datacenter: 'dc1',
        NodePool: 'default',
      },
      NodeResources: { Cpu: { CpuShares: 5000 }, Memory: { MemoryMB: 4000 } },
    })),
    '/v1/allocations': on.map((index) => ({
      ...{
        NodeID: idOf(index),
        Namespace: 'default',
        JobID: 'web',
        JobType: Type,
        TaskGroup: 'main',
        ClientStatus: 'running',
      },
      AllocatedResources: { Tasks: { main: { Memory: { MemoryMB: memory } } } },
    })),
    '/v1/job/web': { ID: 'web', Namespace: 'default', TaskGroups: [{ Name: 'main', Tasks, ...group }], ...job },
    '/v1/job/web/summary': { Summary: { main: { Queued: queued } } },
    [`/v1/node/${idOf(1)}`]: { Attributes: { 'os.name': 'ubuntu', 'consul.version': '1.21.0' } },
    '/v1/volumes': [
      { ID: 'orders', Namespace: 'default', Topologies: [{ Segments: { 'topology.kubernetes.io/zone': ZONES[1] } }] },
    ],
  };
  const leeway = {
    ...{ room: new Map([['client', 9 - clients]]), spurned: new Set(spurned), wasIdle: new Set() },
    ...{ removable: indexes.map((index) => `shop-client-${index}`), mayGo: () => true },
  };
  return nomadScaling.demand({ ...cluster, secrets }, leeway, async (_, actions) =>
    actions.map(({ url }) => ({ status: 200, output: JSON.stringify(answers[new URL(url).pathname]) })),
  );
}

test.each([
  ['memory', {}, 2],
  ['distinct hosts', rule('', 'distinct_hosts', 'true'), 4],
  ['a static port', { Networks: [{ ReservedPorts: [{ Value: 80 }] }] }, 4],
  ["the group's meta", rule('${meta.disk}', 'set_contains', 'big'), 2],
  ['a pattern', rule('${attr.cpu.arch}', 'regexp', '^amd'), 2],
  ['a constraint that Nomad adds', rule('${attr.consul.version}', 'semver', '>= 1.8.0'), 2],
  ['an attribute that only a node can tell', rule('${attr.os.name}', '=', 'ubuntu'), 1],
  ['a pattern that cannot be read', rule('${attr.cpu.arch}', 'regexp', '('), 1],
])('four waiting allocations get nodes by %s', async (_, group, nodes) => {
  expect((await demand({ queued: 4, group })).growth).toMatchObject([{ zones: Array(nodes).fill(undefined) }]);
});

test("a node is added in the zone of the job's CSI volume", async () => {
  expect((await demand({ queued: 1, group: volume('csi') })).growth[0].zones).toEqual([ZONES[1]]);
});

test.each([
  [{ memory: 4000 }, 'needs 4000 MB of memory'],
  [{ job: { NodePool: 'gpu' } }, '${node.pool} = gpu'],
  [{ job: { Datacenters: ['west*'] } }, 'another datacenter'],
  [{ group: volume('host') }, 'no host volume orders'],
  [{ group: rule('${node.unique.name}', '=', 'shop-fixed-1') }, 'shop-fixed-1'],
  [{ group: rule('${meta.disk}', 'is_not_set') }, 'is_not_set'],
  [{ clients: 1, group: rule('${attr.os.name}', '!=', 'ubuntu') }, '!= ubuntu'],
])('a job with %j gets no node, and is named', async (given, why) => {
  expect(await demand({ queued: 1, ...given })).toMatchObject({ growth: [], notes: [expect.stringContaining(why)] });
});

test('a system job asks for no node', async () => {
  expect(await demand({ queued: 1, job: { Type: 'system' } })).toMatchObject({ growth: [], notes: [] });
});

test('a job that waits beside an empty node gets no other, and frees that one once it is known to be of no use', async () => {
  const first = await demand({ clients: 1, queued: 1 });
  expect(first).toMatchObject({ growth: [], idle: [] });
  const { spurning } = first;
  expect(await demand({ clients: 1, queued: 1, spurned: spurning })).toMatchObject({
    idle: ['shop-client-1'],
    spurning,
  });
  expect(await demand({ queued: 1, spurned: spurning })).toMatchObject({ growth: [], spurning });
});

test.each([
  ['fits elsewhere', {}, ['shop-client-1']],
  ['would fill another to the brim', { memory: 1900 }, []],
  ['is a batch job', { job: { Type: 'batch' } }, []],
  ['has a host volume', { group: volume('host') }, []],
  ['must be apart', { group: rule('', 'distinct_hosts', 'true') }, []],
])('of two clients whose work %s, these are idle', async (_, given, idle) => {
  expect((await demand({ clients: 2, on: [1, 2], ...given })).idle).toEqual(idle);
});
