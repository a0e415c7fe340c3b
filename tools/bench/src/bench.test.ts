import { expect, test } from 'vitest';
import { chart } from './chart.ts';
import { operationCost } from './cost.ts';
import { shareMachine } from './machine.ts';
import { leastSeconds } from './model.ts';
import { fill } from './page.ts';
import { timeline } from './timeline.ts';
import { emulatorSeconds, roundTripsInSequence } from './usage.ts';

const command = (requestedAt, ...ends) => ({ requestedAt, invocations: ends.map((endedAt) => ({ endedAt })) });
const entered = (timestamp, name) => ({ type: 'TaskStateEntered', timestamp, stateEnteredEventDetails: { name } });

test('commands that overlap are one round trip, which lasts until its slowest node has answered', () => {
  const commands = [command(0, 1, 10), command(5, 8), command(10, 20), command(12, 30), command(31, 32)];
  expect(roundTripsInSequence({ commands })).toBe(3);
});

test("calls that overlap count once in the emulator's time", () => {
  const calls = [
    [0, 3000],
    [1000, 500],
    [2000, 2000],
    [9000, 1000],
  ].map(([time, milliseconds]) => ({ time, milliseconds }));
  expect(emulatorSeconds({ calls })).toBe(5);
});

test('a phase that runs twice is one line of the timeline, and the lines add up', () => {
  const history = [entered(1, 'Launch'), entered(3, 'Launch'), entered(4, 'Enroll'), { type: 'End', timestamp: 9 }];
  const calls = [{ time: 1500 }, { time: 3500 }, { time: 4000 }];
  expect(timeline({ seconds: 10, histories: [history], calls, commands: [command(5000)] }).slice(1)).toEqual([
    ['Launch', '3.0 s', '2', '0'],
    ['Enroll', '5.0 s', '1', '1'],
    [expect.stringContaining('CLI'), '2.0 s', '', ''],
    ['In all', '10.0 s', '3', '1'],
  ]);
});

test('the least time is that of the round trips for a small cluster, and of naming the instances for a large one', () => {
  expect([leastSeconds(5, 100), leastSeconds(5, 1000)]).toEqual([60, 90.5]);
});

test('transitions, Lambda time and table calls cost money, and calls to EC2 do not', () => {
  const usage = {
    histories: [[entered(0, 'Launch')]],
    invocations: [{ name: 'Functionsread', milliseconds: 3000 }],
    calls: ['ec2', 'dynamodb'].map((service) => ({ service, action: 'Query', mutating: false, bytes: 8000 })),
  };
  expect(operationCost(usage) * 1e6).toBeCloseTo(25 + 40 + 0.2 + 1 + 0.25);
});

test('sleepers run beside other work, a run that wants the machine has it alone, and only gaps are sampled', async () => {
  let samples = 0;
  const [admit, running, seen] = [shareMachine(async () => ++samples), new Set(), []];
  const run = (share, name, ticks) =>
    admit(share, async (sample) => {
      seen.push(`${[...running.add(name)].join('+')} ${sample}`);
      for (let tick = 0; tick < ticks; tick++) await new Promise(setImmediate);
      running.delete(name);
    });
  await Promise.all([run('sleeper', 'a', 9), run('whole', 'b', 1), run('most', 'c', 1), run('most', 'd', 1)]);
  expect(seen).toEqual(['a 1', 'a+c 1', 'a+d 1', 'b 2']);
});

test('filling in the page replaces only what stands between the marks', () => {
  const page = 'a\n<!-- x -->\nold\n<!-- /x -->\nb';
  expect(fill(fill(page, 'x', 'first'), 'x', '$& new')).toBe('a\n<!-- x -->\n\n$& new\n\n<!-- /x -->\nb');
  expect(() => fill(page, 'y', '')).toThrow('<!-- y -->');
});

test('the chart puts more nodes further right and more time further up', () => {
  const svg = chart([10, 1000].map((nodes) => ({ nodes, seconds: 70 + nodes / 10, leastSeconds: 60 })));
  const [x1, y1, x2, y2] = /points="(.*?)"/.exec(svg)![1]!.split(/[ ,]/).map(Number);
  expect([x2! > x1!, y2! < y1!, y2! > 0]).toEqual([true, true, true]);
});
