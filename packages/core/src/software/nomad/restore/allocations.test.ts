import { expect, test } from 'vitest';
import { ServerApi } from '../../hashicorp/api.ts';
import { clusterOf, secrets } from '../../kit/testing/cluster.ts';
import { NOMAD } from '../agent.ts';
import { replaceMissingAllocations } from './allocations.ts';

const allocation = (ID, JobType, ClientStatus, Healthy?) => ({
  ...{ ID, JobType, ClientStatus, DeploymentStatus: Healthy === undefined ? null : { Healthy } },
  ...{ Namespace: 'default', JobID: ID, TaskGroup: 'main', CreateIndex: 1 },
  ...{ NodeID: 'n1', NodeName: 'shop-client-1', DesiredStatus: 'run' },
});

test('an allocation that the backup caught starting is replaced, and one that had settled is left alone', async () => {
  let live = [
    allocation('healthy', 'service', 'running', true),
    allocation('unjudged', 'service', 'running'),
    allocation('daemon', 'system', 'running'),
    allocation('starting', 'system', 'pending'),
    allocation('batch', 'batch', 'running'),
  ];
  function answer({ url }) {
    if (url.includes('/v1/allocations')) return live;
    live = live.filter(({ ID }) => !url.endsWith(`/${ID}/stop`));
    return url.includes('/fs/ls/') ? [{ Name: 'alloc' }, { Name: 'task' }] : {};
  }
  const session = {
    ...clusterOf(),
    secrets,
    reachable: async (nodes) => nodes,
    report: async () => undefined,
    once: (_label, work) => work(),
    // The stop is confirmed at the second look.
    poll: async (_label, _seconds, attempt) => (await attempt(), attempt()),
    run: async (_label, tasks) =>
      tasks.map(({ actions }) => actions.map((action) => ({ status: 200, output: JSON.stringify(answer(action)) }))),
  };
  await replaceMissingAllocations(new ServerApi(session, NOMAD), 1);
  expect(live.map(({ ID }) => ID)).toEqual(['healthy', 'daemon', 'batch']);
});
