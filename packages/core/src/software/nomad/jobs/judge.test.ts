import { expect, test } from 'vitest';
import { judge } from './rollout.ts';

const FailedTGAllocs = { web: { NodesEvaluated: 2, ConstraintFiltered: { 'missing network': 2 } } };
const verdictOn = (allocations: object[], evaluation: object) =>
  judge(
    { version: 0 },
    {
      allocations,
      evaluations: [{ Status: 'complete', ...evaluation }],
      deployments: [{ JobVersion: 0, Status: 'successful' }],
    },
  );

test('a system job that fits on no client is not deployed, whatever its deployment says', () => {
  const reason = 'group "web": constraint "missing network" fails on 2 of 2 clients';
  expect(verdictOn([], { FailedTGAllocs })).toEqual({ state: 'unplaced', reason });
});

test('a job that skips some clients, or that wants none, is deployed', () => {
  expect(verdictOn([{ DesiredStatus: 'run' }], { FailedTGAllocs }).state).toBe('done');
  expect(verdictOn([], {}).state).toBe('done');
});
