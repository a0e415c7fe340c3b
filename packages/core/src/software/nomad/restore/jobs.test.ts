import { expect, test } from 'vitest';
import { NotYet } from '../../../model/progress.ts';
import { ServerApi } from '../../hashicorp/api.ts';
import { clusterOf, secrets } from '../../kit/testing/cluster.ts';
import { NOMAD } from '../agent.ts';
import { awaitJobs } from './jobs.ts';

const ALLOCATION = {
  ...{ ID: 'a1', Namespace: 'default', JobID: 'web', JobType: 'service', JobVersion: 0, TaskGroup: 'main' },
  ...{ NodeID: 'n1', NodeName: 'shop-client-1', DesiredStatus: 'run', CreateIndex: 1 },
};
const VOLUME = { ID: 'orders', Namespace: 'default', ExternalID: 'vol-1', PluginID: 'aws-ebs', CurrentWriters: 1 };

/** Waits for one job, whose allocation runs once `starts` has said so of a request. Each look takes 100 s. */
async function awaitWeb(starts: (path: string) => boolean) {
  let [ClientStatus, now] = ['pending', 0];
  function answer({ url }) {
    const { pathname } = new URL(url);
    if (starts(pathname)) ClientStatus = 'running';
    if (pathname.endsWith('/allocations')) return [{ ...ALLOCATION, ClientStatus }];
    if (pathname === '/v1/job/web') return { Stop: false, Type: 'service', TaskGroups: [{ Name: 'main' }] };
    if (pathname === '/v1/volumes') return [VOLUME];
    return pathname.includes('/csi/') ? { Allocations: [{ ...ALLOCATION, ID: 'a0', ClientStatus: 'complete' }] } : [];
  }
  const session = {
    ...clusterOf(),
    secrets,
    now: () => now,
    reachable: async (nodes) => nodes,
    report: async () => undefined,
    once: (_label, work) => work(),
    async poll(label, _seconds, attempt) {
      for (let look = 0; look < 3; look++) {
        if (label === 'restore: jobs') now += 100_000;
        const result = await attempt();
        if (!(result instanceof NotYet)) return result;
      }
      throw new Error('The job never ran.');
    },
    run: async (_label, tasks) =>
      tasks.map(({ actions }) => actions.map((action) => ({ status: 200, output: JSON.stringify(answer(action)) }))),
  };
  await awaitJobs(new ServerApi(session, NOMAD), [{ namespace: 'default', id: 'web', groups: { main: 1 } }]);
  return ClientStatus;
}

test('a job that starts between two of the looks at it is not taken for one that has no place', async () => {
  expect(await awaitWeb((path) => path === '/v1/job/web')).toBe('running');
});

test('a job does not wait minutes for the claim that an ended allocation has on its volume', async () => {
  expect(await awaitWeb((path) => path === '/v1/system/gc')).toBe('running');
});
