import { expect, test } from 'vitest';
import { crowdedAmong } from './fit.ts';

const client = (ID: string, more = {}) => ({
  ...{ ID, Status: 'ready', SchedulingEligibility: 'eligible', Datacenter: 'dc1', group: 'g', zone: 'a' },
  ...{ NodeResources: { cpu: 1000, memory: 1100 }, ReservedResources: { cpu: 0, memory: 100 }, ...more },
});
const copy = (NodeID: string, { cpu = 100, memory = 100, ...more } = {}) => ({
  ...{ NodeID, Namespace: 'default', JobID: 'web', JobType: 'service', TaskGroup: 'main', ClientStatus: 'running' },
  ...{ AllocatedResources: { Tasks: { main: { cpu, memory } }, Shared: { Ports: [{ Value: 80 }] } }, ...more },
});
const job = (group = {}) => ({ ID: 'web', Namespace: 'default', TaskGroups: [{ Name: 'main', Tasks: [], ...group }] });
const rule = (LTarget: string, Operand = '=') => ({ Constraints: [{ LTarget, Operand }] });
const both = (size = {}) => [copy('old', size), copy('other', size)];

test.each([
  ['it has room', true, {}, both({ memory: 500 }), {}],
  ['its memory is taken or reserved', false, {}, both({ memory: 501 }), {}],
  ['its CPU is taken', false, {}, both({ cpu: 501 }), {}],
  ['it is not eligible', false, { SchedulingEligibility: 'ineligible' }, both(), {}],
  ['it is in another pool', false, { NodePool: 'gpu' }, both(), {}],
  ['the copies must be apart', false, {}, both(), rule('', 'distinct_hosts')],
  ['its static port is taken', false, {}, both(), { Networks: [{ ReservedPorts: [{ Value: 80 }] }] }],
  ['a CSI volume is in another zone', false, { zone: 'b' }, both(), { Volumes: { data: { Type: 'csi' } } }],
  ['it is in another group', true, { group: 'h' }, both(), rule('${attr.consul.version}', 'semver')],
  ['it is in another group, and the job chooses', false, { group: 'h' }, both(), rule('${node.class}')],
])('a job can move to the other client, or not, if %s', (_, fits, other, allocations, group) => {
  const crowded = crowdedAmong(['old'], [client('old'), client('other', other)], allocations, [job(group)]);
  expect(crowded).toEqual(fits ? [] : ['old']);
});

test('the room that one leaving client takes is not there for the next', () => {
  const allocations = ['a', 'b'].map((id) => copy(id, { memory: 600 }));
  expect(
    crowdedAmong(
      ['a', 'b'],
      ['a', 'b', 'c'].map((id) => client(id)),
      allocations,
      [job()],
    ),
  ).toEqual(['b']);
});

test('what no other client could run asks for no room', () => {
  expect(crowdedAmong(['a'], [client('a')], [copy('a', { JobType: 'system' })], [job()])).toEqual([]);
  expect(crowdedAmong(['a'], [client('a')], [copy('a')], [job(rule('${node.unique.name}'))])).toEqual([]);
});
