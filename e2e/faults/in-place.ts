import { REBOOT_MARKER, UPDATES } from '@drover/sandbox/hosts/simulated/programs/live-scripts';
import assert from 'node:assert/strict';
import { NAME } from './invariants.ts';
import type { Kind } from './kinds.ts';
import type { Drover } from './rig/drover.ts';
import type { Operation } from './stages.ts';

const path = { name: NAME };
const base = { replaced: 'db-1', seeds: 1, stride: 2 };

export const IN_PLACE: Kind = {
  ...base,
  name: 'in-place',
  stages: ['create', 'change-in-place', 'delete'],
  spared: ['create', 'delete'],
  file: (changed) => {
    const configFiles = changed ? { '/data/new': { content: 'new', restart: ['db'] } } : { '/data/old': 'old' };
    const db = { count: 2, volumes: { data: { size: 1, mount: '/data' } }, cloudInit: { configFiles } };
    const more = changed ? { instanceType: 'c5.xlarge', healthCheck: 'test -e /data/new' } : {};
    return { backups: { every: 'never' }, groups: { db: { ...db, ...more } } };
  },
};

export const PATCHED: Kind = {
  ...base,
  name: 'patched',
  stages: ['create', 'patch', 'delete'],
  spared: ['create', 'delete'],
  file: () => ({
    backups: { every: 'never' },
    groups: {
      server: { count: 1, roles: ['consul-server', 'nomad-server'] },
      client: { count: 1, roles: ['nomad-client'] },
    },
  }),
};

/** Neither of these may cost a node its instance. `change` makes the changed file the one to apply. */
export function inPlaceOperations(
  drover: Drover,
  change: () => void,
  apply: (query: object) => ReturnType<Operation['send']>,
) {
  const { request, hosts, ec2 } = drover;
  const query = { allowDowntime: 'true' };
  const instances = async (): Promise<string[]> =>
    (await request('GET /v1/clusters/{name}', { path })).body.nodes.map(({ instanceId }) => instanceId);
  let before: string[] = [];

  async function expectFiles(files: Record<string, string | undefined>) {
    assert.deepEqual(await instances(), before, 'A node has another instance');
    for (const id of before) {
      assert.equal(ec2.instances.get(id).state, 'running');
      for (const [file, content] of Object.entries(files)) assert.equal(hosts.view(id).readFile(file), content, file);
    }
  }

  async function plant(file: string, content: string) {
    before = await instances();
    for (const id of before) hosts.view(id).writeFile(file, content);
  }

  return {
    'change-in-place': {
      // Simulated hosts run no user-data.
      prepare: () => plant('/data/old', 'old').then(change),
      send: () => apply(query),
      async verify() {
        await expectFiles({ '/data/old': undefined, '/data/new': 'new' });
        for (const id of before) {
          assert.equal(ec2.instances.get(id).type.name, 'c5.xlarge');
          assert.ok(hosts.view(id).isActive('db'), 'The unit was not restarted');
        }
      },
    },
    patch: {
      prepare: () => plant(UPDATES, 'reboot'),
      send: () => request('POST /v1/clusters/{name}/patch', { path, query }),
      verify: () => expectFiles({ [UPDATES]: undefined, [REBOOT_MARKER]: undefined }),
    },
  } satisfies Record<string, Operation>;
}
