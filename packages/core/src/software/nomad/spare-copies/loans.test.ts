import { expect, test } from 'vitest';
import { groupsToLend, jobSchema, lentIn, standingOf, whyNoSpare } from './loans.ts';

const group = (fields = {}) => ({ Name: 'main', Count: 2, Tasks: [{}], ...fields });
const jobOf = (Version: number, ...TaskGroups) => jobSchema.parse({ Version, Stop: false, TaskGroups });

test.each([
  [{ Volumes: { data: {} } }, 'volume'],
  [{ Volumes: { data: { ReadOnly: true, PerAlloc: true } } }, 'volume'],
  [{ EphemeralDisk: { Sticky: true } }, 'disk'],
  [{ Disconnect: { Replace: false } }, 'forbids'],
  [{ Tasks: [{ CSIPluginConfig: { ID: 'aws-ebs' } }] }, 'CSI'],
  [{ Tasks: [{ Env: { SHARD: '${NOMAD_ALLOC_INDEX}' } }] }, 'numbers'],
  [{ Count: 1 }, 'alone'],
])('a group with %j gets no spare copy', (fields, reason) => {
  const job = jobOf(0, group(fields));
  expect(whyNoSpare(job.TaskGroups[0])).toContain(reason);
  expect(groupsToLend(job, ['main'])).toEqual([]);
});

test.each([{}, { Count: 1, Update: { Canary: 1 } }, { Volumes: { certificates: { ReadOnly: true } } }])(
  'a group with %j gets one for each copy that leaves',
  (fields) => {
    const job = jobOf(0, group(fields), group({ Name: 'stays' }));
    expect(groupsToLend(job, ['main'])).toEqual([{ name: 'main', count: job.TaskGroups[0].Count, spare: 1 }]);
  },
);

const loan = { namespace: 'default', id: 'web', version: 4, groups: [{ name: 'main', count: 2, spare: 1 }] };
const [before, scaled] = [jobOf(4, group()), jobOf(5, group({ Count: 3 }))];

test('a job that someone else has changed or stopped is not taken back', () => {
  expect([lentIn(loan, before), lentIn(loan, scaled)]).toEqual([[], loan.groups]);
  for (const job of [jobOf(5, group()), jobOf(5, group({ Count: 9 })), jobOf(6, group({ Count: 3 }))])
    expect(lentIn(loan, job)).toBeUndefined();
  expect(lentIn(loan, { ...scaled, Stop: true })).toBeUndefined();
});

const copy = (NodeID: string, Healthy?: boolean) => ({
  ...{ NodeID, TaskGroup: 'main', DesiredStatus: 'run', ClientStatus: 'running' },
  DeploymentStatus: { Healthy },
});
const OLD = [copy('leaves', true), copy('stays', true)];
const deployment = (Status: string) => [{ JobVersion: 4, Status, StatusDescription: '' }];

test.each([
  ['due', before, { deployments: deployment('successful') }],
  ['waiting', before, { deployments: deployment('running') }],
  ['out', before, { deployments: deployment('failed') }],
  ['waiting', scaled, {}],
  ['waiting', scaled, { allocations: [...OLD, copy('surge')] }],
  ['covered', scaled, { allocations: [...OLD, copy('surge', true)] }],
  ['out', scaled, { allocations: [...OLD, copy('surge', false)] }],
  ['out', scaled, { evaluations: [{ Status: 'blocked', CreateIndex: 1 }] }],
])('a job stands as %s (%#)', (state, job, seen) => {
  const observed = { evaluations: [], deployments: [], allocations: OLD, ...seen };
  expect(standingOf(loan, job, observed, ['leaves']).state).toBe(state);
});
