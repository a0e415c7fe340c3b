import { expect, test } from 'vitest';
import { NotYet } from '../../model/progress.ts';
import { clusterOf, member, secrets } from '../kit/testing/cluster.ts';
import { clientId } from './health.ts';
import { restartSidecars } from './sidecars.ts';

test("each sidecar on the cluster's own clients restarts once, and a job has one down at a time", async () => {
  const cluster = { ...clusterOf(), secrets };
  const own = clientId(cluster, member(cluster, 'client-1'));
  const running = () => ({ State: 'running', Restarts: 2 });
  const allocations = ['web1', 'web2', 'api1', 'foreign1'].map((ID) => ({
    ...{ ID, Namespace: 'default', JobID: ID.slice(0, -1), NodeID: ID === 'foreign1' ? 'other' : own },
    TaskStates: { main: running(), 'connect-proxy-x': running() },
  }));
  const rounds: string[][] = [];
  function answer({ method, url, body }) {
    if (method === 'GET') {
      const output = JSON.stringify(allocations);
      for (const { TaskStates } of allocations) TaskStates['connect-proxy-x'].State = 'running';
      return { status: 200, output };
    }
    const { ID, TaskStates } = allocations.find((one) => url.includes(`/${one.ID}/restart`));
    TaskStates[JSON.parse(body).TaskName] = { State: 'pending', Restarts: 3 };
    rounds.at(-1).push(`${ID} ${JSON.parse(body).TaskName}`);
    return { status: 200, output: '{}' };
  }
  await restartSidecars({
    ...{ ...cluster, reachable: async (nodes) => nodes, once: (_label, work) => work() },
    run: async (_label, [{ actions }]) => [actions.map(answer)],
    async poll(label, _seconds, attempt) {
      for (let result; ;) {
        if (label.endsWith('restart')) rounds.push([]);
        if (!((result = await attempt()) instanceof NotYet)) return result;
      }
    },
  });
  expect(rounds).toEqual([['web1 connect-proxy-x', 'api1 connect-proxy-x'], [], ['web2 connect-proxy-x'], []]);
});
