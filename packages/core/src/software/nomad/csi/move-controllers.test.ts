import { expect, test } from 'vitest';
import { DroverError } from '../../../errors.ts';
import { NotYet } from '../../../model/progress.ts';
import { clusterOf, member, secrets } from '../../kit/testing/cluster.ts';
import { clientId } from '../health.ts';
import { nomad } from '../nomad.ts';

const STOPS_AFTER_LOOKS = 2;

/** Takes the first client out. Returns, in order, what was asked of Nomad, when the controller ended, and what was reported. */
async function leave({ on = ['client-1', 'client-2'], other = 'serving', healthy = true }) {
  const whole = clusterOf({ nomad: { csi: { ebs: {} } } });
  const standings = { 'shop-client-1': 'leaving', 'shop-client-2': other };
  const members = whole.members.map((node) => ({ ...node, standing: standings[node.name] ?? 'serving' }));
  const cluster = { ...whole, members, secrets };
  const controllers = on.map((ID) => ({ ID, NodeID: clientId(cluster, member(cluster, ID)), ClientStatus: 'running' }));
  const events: string[] = [];
  let looks = 0;
  function answer({ method, url }) {
    const path = new URL(url).pathname.split('/');
    if (method !== 'GET') events.push(path.at(-1) === 'stop' ? `stop ${path.at(-2)}` : path.at(-1));
    if (path[2] === 'plugin')
      return {
        Controllers: Object.fromEntries(controllers.map((one) => [one.NodeID, { AllocID: one.ID, Healthy: healthy }])),
      };
    if (path[2] !== 'job') return [];
    if (events.includes('stop client-1') && ++looks === STOPS_AFTER_LOOKS) {
      controllers[0].ClientStatus = 'complete';
      events.push('ended');
    }
    return controllers;
  }
  const session = {
    ...cluster,
    reachable: async (nodes) => nodes,
    recall: async () => undefined,
    record: async () => undefined,
    report: async (message) => void (message.startsWith('Going on') && events.push('reported')),
    run: async (_, [{ actions }]) => [actions.map((one) => ({ status: 200, output: JSON.stringify(answer(one)) }))],
    once: (_, work) => work(),
    async poll(_, __, attempt) {
      let result = await attempt();
      for (let tries = 0; result instanceof NotYet && tries < 5; tries++) result = await attempt();
      if (result instanceof NotYet) throw new DroverError(result.failure);
      return result;
    },
  };
  await nomad.rounds.leave(session, [{ node: member(cluster, 'client-1'), reason: 'remove' }]);
  return events;
}

test("a leaving client's CSI controller has ended before its drain begins", async () => {
  expect(await leave({})).toEqual(['eligibility', 'stop client-1', 'ended', 'drain']);
});

test('the drain goes on, and says so, if no other controller becomes healthy', async () => {
  expect(await leave({ healthy: false })).toEqual(['eligibility', 'stop client-1', 'ended', 'reported', 'drain']);
});

test.for([
  ['is on another client', { on: ['client-2'] }],
  ['has no client to go to', { other: 'dead' }],
] as const)('a controller that %s is left to run', async ([, setting]) => {
  expect(await leave(setting)).toEqual(['drain']);
});
