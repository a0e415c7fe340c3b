import { expect, test } from 'vitest';
import { beginsNewRound, ROUND_START, WORKFLOWS } from './phases.ts';

test.each([
  ['Build network', ROUND_START, false],
  ['Check health', ROUND_START, true],
  ['Check health', 'Run workloads', false],
  ['Run workloads', ROUND_START, true],
])('whether a jump from "%s" to "%s" begins a new round is %s', (from, jump, expected) => {
  expect(beginsNewRound(WORKFLOWS.apply, from, jump)).toBe(expected);
});
