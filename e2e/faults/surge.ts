import assert from 'node:assert/strict';
import { askerOf } from './host.ts';
import { NAME } from './invariants.ts';
import type { Kind } from './kinds.ts';

/** It starts only if its service can log in to Consul. With two copies, it is lent spare ones. */
const content =
  'job "web" {\n group "web" {\n count = 2\n service {\n name = "web"\n }\n task "web" {\n driver = "docker"\n }\n }\n}';

export const SURGE: Kind = {
  name: 'surge',
  replaced: 'client-1',
  seeds: 2,
  stages: ['create', 'scale', 'delete'],
  spared: ['create'],
  stride: 2,
  file: (rolled) => ({
    defaults: { image: 'ubuntu-24.04', instanceType: 'm5.large' },
    backups: { every: 'never' },
    nomad: { jobs: [{ content }] },
    groups: {
      server: { count: 1, roles: ['consul-server', 'nomad-server'] },
      // The only client needs a surge for its job, and the machine beside it asks for one.
      client: { count: 1, roles: ['nomad-client'], ...(rolled && { instanceType: 'c5.xlarge' }) },
      web: {
        ...{ count: 1, maxSurge: 1, ...(rolled && { instanceType: 'c5.xlarge' }) },
        volumes: { cache: { size: 5, mount: '/cache', retain: false } },
      },
    },
  }),
  async judge(drover) {
    const get = async (route: string) => (await drover.request(route, { path: { name: NAME } })).body;
    const { instanceId } = (await get('GET /v1/clusters/{name}')).nodes.find(({ group }) => group === 'server');
    const ask = askerOf(drover, 'nomad', instanceId, await get('GET /v1/credentials/{name}'));
    const running = (await ask('job/web/allocations')).filter(({ ClientStatus }) => ClientStatus === 'running');
    assert.deepEqual([(await ask('job/web')).TaskGroups[0].Count, running.length], [2, 2], 'No spare copy is left');
  },
};
