import { expect, test } from 'vitest';
import { ServerApi } from '../../hashicorp/api.ts';
import { clusterOf, secrets } from '../../kit/testing/cluster.ts';
import { NOMAD } from '../agent.ts';
import { handOverCopies } from './take-back.ts';

const LOAN = {
  ...{ namespace: 'default', id: 'web', operation: 'roll', version: 4, relieves: ['n1'] },
  groups: [{ name: 'main', count: 2, spare: 1 }],
};
const COPY = {
  ...{ ID: 'a1', NodeID: 'n1', NodeName: 'shop-client-1', JobVersion: 5, TaskGroup: 'main' },
  ...{ DesiredStatus: 'run', ClientStatus: 'running', DeploymentStatus: { Healthy: true } },
};

/** Hands over a job whose count has gone from 2 to 3, and gives what Nomad was asked to change. */
async function handOver({ operationId = 'roll', Version = 5, Count = 3, refuses = /^$/ }) {
  const [changes, reports] = [[], []];
  let loans = [LOAN];
  function answer({ method, url, body = '{}' }) {
    const last = new URL(url).pathname.split('/').at(-1);
    if (method !== 'GET') changes.push(`${last} ${JSON.parse(body).Count ?? ''}`.trim());
    const job = { Version, Stop: false, TaskGroups: [{ Name: 'main', Count, Tasks: [] }] };
    const copies = last === 'allocations' && !changes.includes('stop') ? [COPY] : [];
    return { status: refuses.test(last) ? 400 : 200, output: JSON.stringify(last === 'web' ? job : copies) };
  }
  const session = {
    ...{ ...clusterOf(), secrets, operationId },
    now: () => 0,
    recall: async () => loans,
    record: async (_key, value) => void (loans = value),
    report: async (message) => void reports.push(message),
    reachable: async (nodes) => nodes,
    once: (_label, work) => work(),
    poll: (_label, _seconds, attempt) => attempt(),
    run: async (_label, [{ actions }]) => [actions.map(answer)],
  };
  await handOverCopies(new ServerApi(session, NOMAD));
  expect(loans).toEqual([]);
  return { changes, reports };
}

test.each([
  ['a roll stops the old copy, and reverts the job', {}, ['stop', 'revert']],
  ['a repair stops no copy for the roll that failed before it', { operationId: 'repair' }, ['revert']],
  ['a job that was changed meanwhile loses only its spare copy', { Version: 6 }, ['scale 2']],
  ['a count that someone else has set stands', { Version: 6, Count: 9 }, []],
  ['a job that cannot be reverted is scaled back', { refuses: /revert/ }, ['stop', 'revert', 'scale 2']],
])('%s', async (_title, scene, changes) => {
  expect(await handOver(scene)).toEqual({ changes, reports: [] });
});

test('a job that Nomad will not change at all is named, and holds nothing up', async () => {
  const { reports } = await handOver({ refuses: /revert|scale/ });
  expect(reports).toEqual([expect.stringMatching(/web keeps its spare copies.*main back to 2/)]);
});
