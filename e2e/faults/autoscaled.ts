import assert from 'node:assert/strict';
import { askerOf } from './host.ts';
import { NAME } from './invariants.ts';
import type { Kind } from './kinds.ts';
import type { Drover } from './rig/drover.ts';
import { sleep } from './rig/time.ts';
import type { Operation, Reply } from './stages.ts';

const path = { name: NAME };

export const AUTOSCALED: Kind = {
  name: 'autoscaled',
  replaced: 'client-1',
  seeds: 2,
  stages: ['create', 'grow', 'shrink', 'delete'],
  spared: ['create', 'delete'],
  stride: 2,
  file: () => ({
    backups: { every: 'never' },
    groups: {
      server: { count: 1, roles: ['consul-server', 'nomad-server'] },
      client: {
        roles: ['nomad-client'],
        autoscale: { min: 0, max: 3, idleFor: '1m' },
        maxUnavailable: 2,
        volumes: { cache: { size: 5, mount: '/cache', retain: false } },
      },
    },
  }),
};

/** A job of which a simulated client takes one copy. */
export const largeJob = (ID: string, Count: number, { MemoryMB = 5000, group = {}, ...job } = {}): string => {
  const Tasks = [{ Name: 'main', Driver: 'docker', Resources: { MemoryMB } }];
  return JSON.stringify({ Job: { ID, ...job, TaskGroups: [{ Name: 'main', Count, Tasks, ...group }] } });
};

/** The check of demand grows the group and shrinks it. After a failure, the user sets the size. */
export function scalingOperations(drover: Drover): Record<string, Operation> {
  const { request, executions } = drover;
  const view = async () => (await request('GET /v1/clusters/{name}', { path })).body;
  const nomad = async (...given: Parameters<ReturnType<typeof askerOf>>) => {
    const server = (await view()).nodes.find(({ group }) => group === 'server');
    const credentials = (await request('GET /v1/credentials/{name}', { path })).body;
    return askerOf(drover, 'nomad', server.instanceId, credentials)(...given);
  };
  let earlier = 0;

  async function send(): Promise<Reply> {
    for (let tries = 0; tries < 12; tries++) {
      await drover.checkDemand().catch(() => undefined);
      if (executions.size > earlier) return { status: 202, body: { id: [...executions.keys()][earlier] } };
      await sleep(60_000);
    }
    return { status: 500, body: { code: 'NO_SCALING', title: 'Twelve checks have started no scaling.' } };
  }

  const resize = (count: number): Operation => ({
    send: () =>
      request('POST /v1/clusters/{name}/groups/{group}/scale', {
        path: { ...path, group: 'client' },
        query: { count: String(count) },
      }),
  });

  async function expectClients(count: number) {
    assert.equal((await view()).nodes.length, count + 1);
    const clients = (await nomad('nodes')).map(
      ({ Status, SchedulingEligibility }) => `${Status} ${SchedulingEligibility}`,
    );
    assert.deepEqual(clients, Array(count).fill('ready eligible'));
  }

  return {
    grow: {
      prepare: () => nomad('jobs', largeJob('web', 2)).then(() => (earlier = executions.size)),
      send,
      retry: 'scale-to-2',
      async verify() {
        await expectClients(2);
        assert.equal((await nomad('job/web/allocations')).length, 2);
      },
    },
    shrink: {
      async prepare() {
        await nomad('job/web', '', 'DELETE');
        await drover.checkDemand();
        await sleep(120_000);
        earlier = executions.size;
      },
      send,
      retry: 'scale-to-0',
      verify: () => expectClients(0),
    },
    'scale-to-2': resize(2),
    'scale-to-0': resize(0),
  };
}
