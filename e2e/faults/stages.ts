import assert from 'node:assert/strict';
import { accessOf } from './access.ts';
import { scalingOperations } from './autoscaled.ts';
import { copyOperations } from './copied.ts';
import { dataOf } from './data.ts';
import { inPlaceOperations } from './in-place.ts';
import { HOST, NAME, type Judge } from './invariants.ts';
import type { Kind } from './kinds.ts';
import { releaseOf } from './release.ts';
import type { Drover } from './rig/drover.ts';
import { sleep } from './rig/time.ts';
import { ALL, rolesOf } from './roles.ts';

export type Reply = { status: number; body };

/** One operation in the life of a cluster. */
export interface Operation {
  /** What happens first, in no trouble. */
  prepare?(): Promise<unknown>;
  send(): Promise<Reply>;
  /** What the user does if it has failed. Default: the same again. */
  readonly retry?: string;
  /** What must hold afterwards, beside the invariants. */
  verify?(): Promise<unknown>;
}

const path = { name: NAME };
const volume = `${NAME}-db-1/data`;
const query = { allowReplace: 'true', allowRemove: 'true' };

/** It has the name of the cluster whose instances the judge leaves out. */
const SECONDARY = {
  name: HOST,
  consul: { datacenter: 'west', federation: { cluster: NAME } },
  nomad: { region: 'west', federation: { cluster: NAME } },
  groups: { server: { count: 1, roles: ['consul-server', 'nomad-server'] } },
};

/** The operations that a kind's stages name. Those that restore must bring back what was written before the backup. */
export function operationsOf(drover: Drover, kind: Kind, judge: Judge) {
  const { request, executions } = drover;
  const data = dataOf(drover, kind);
  const [small, large] = [false, true].map((scaled) => ({ name: NAME, ...kind.file(scaled) }));
  let [file, before] = [small, undefined];
  const post = (what: string, more = {}) => request(`POST /v1/clusters/{name}/${what}`, { path, query: more });
  const backups = async () => (await request('GET /v1/clusters/{name}/backups', { path })).body.backups;
  const apply = (more = {}) => request('PUT /v1/clusters/{name}', { path, query: { ...query, ...more }, body: file });

  const access = accessOf(drover, NAME);
  const roles = rolesOf(drover, NAME);
  let leaver, tokens, asked;
  async function onSecondary(route: string, body?: object) {
    const { id } = (await request(route, { path: { name: HOST }, query: { deleteVolumes: 'true' }, body })).body;
    await executions.get(id)?.ended;
  }

  async function terminate(...nodes: string[]) {
    before = await Promise.all(nodes.map(data.instanceOf));
    await drover.answer('TerminateInstances', { InstanceIds: before });
    await sleep(60_000);
  }

  /** The schedule runs the check until it has started something. */
  async function check(): Promise<Reply> {
    for (let tries = 0; tries < 5; tries++) {
      const id = [...executions.keys()].at(-1);
      const { operations } = (await request('GET /v1/clusters/{name}/operations', { path })).body;
      if (operations[0].id === id && operations[0].kind === 'repair') return { status: 202, body: { id } };
      if (tries > 0) await sleep(300_000);
      await drover.check().catch(() => undefined);
    }
    return { status: 500, body: { code: 'NO_REPAIR', title: 'Four checks have started no repair.' } };
  }

  const operations: Record<string, Operation> = {
    create: { send: apply, verify: async () => kind.backedUp && judge.whole((await backups())[0], kind.backedUp) },
    scale: { prepare: async () => (file = large), send: () => apply({ deleteVolumes: 'true' }) },
    ...scalingOperations(drover),
    ...inPlaceOperations(drover, () => (file = large), apply),
    rename: {
      prepare: () => data.write('mine').then(() => (file = large)),
      send: apply,
      verify: () => data.expect('mine'),
    },
    empty: {
      async prepare() {
        const groups = Object.entries(large.groups).map(([name, group]) => [name, { ...group, count: 0 }]);
        file = { ...large, groups: Object.fromEntries(groups) };
      },
      send: apply,
    },
    'come-back': { prepare: async () => (file = large), send: apply, verify: () => data.expect('mine') },
    replace: {
      send: () =>
        request('POST /v1/clusters/{name}/nodes/{node}/replace', {
          path: { ...path, node: `${NAME}-${kind.replaced}` },
          query,
        }),
      retry: 'scale',
    },
    backup: {
      prepare: () => data.write('backed up'),
      send: () => post('backups'),
      verify: async () => judge.whole((await backups())[0], kind.backedUp),
    },
    rotate: {
      prepare: async () => (before = await data.gossipKeys()),
      send: () => post('rotate'),
      async verify() {
        const keys = await data.gossipKeys();
        assert.ok(keys.length === 1 && keys[0] !== before[0], 'The gossip key was not replaced');
      },
    },
    'rotate-ca': {
      async prepare() {
        await onSecondary('PUT /v1/clusters/{name}', SECONDARY);
        leaver = await access.credentials();
      },
      send: () => post('rotate', { ca: 'true', allowDowntime: 'true' }),
      async verify() {
        for (const one of [access, accessOf(drover, NAME, HOST)]) {
          await one.expectLockedOut(leaver);
          await one.expectNewCa(leaver);
        }
        await onSecondary('DELETE /v1/clusters/{name}');
      },
    },
    'restore-rotated': {
      prepare: () => operations.restore.prepare!(),
      send: async () => {
        const { id } = (await backups()).find(({ reason }) => reason !== 'change');
        return post('restore', { ...query, allowDowntime: 'true', backup: id });
      },
      verify: () => data.expect('backed up', 'programs').then(() => access.expectLockedOut(leaver)),
    },
    'issue-tokens': {
      send: async () => (asked = await roles.askFor('developer')),
      async verify() {
        tokens = await roles.pickUp('developer', asked.body.id);
        assert.deepEqual(await roles.accepting(tokens), ALL);
      },
    },
    'revoke-tokens': {
      send: () => post('tokens/revoke', { role: 'developer' }),
      verify: async () => assert.deepEqual(await roles.accepting(tokens), []),
    },
    'drop-role': {
      prepare: async () => ([tokens, file] = [await roles.issue('developer'), large]),
      send: apply,
      async verify() {
        const auditor = await roles.issue('auditor');
        assert.deepEqual([await roles.accepting(tokens), await roles.accepting(auditor)], [[], ALL]);
      },
    },
    repair: {
      prepare: () => data.write('before the repair').then(() => terminate(kind.replaced)),
      send: check,
      retry: 'create',
      verify: () => data.expect('before the repair'),
    },
    'restore-volume': {
      async prepare() {
        await data.write('damaged');
        judge.expectSwap(new RegExp(`^${volume}$`));
      },
      send: () => post('restore', { volume }),
      verify: () => data.expect('backed up', volume).then(() => data.expect('damaged', `${NAME}-db-2/data`)),
    },
    'restore-etcd': {
      prepare: () => data.write('later').then(() => terminate('control-1', 'control-2')),
      send: () => post('restore', { ...query, part: 'rancher.clusters.demo' }),
      verify: () => data.expect('backed up', 'etcd'),
    },
    restore: {
      async prepare() {
        await data.write('later');
        judge.expectSwap(/\/state$/);
      },
      send: () => post('restore', query),
      verify: () => data.expect('backed up', 'programs'),
    },
    'restore-deleted': {
      async prepare() {
        await data.write('latest');
        await executions.get((await operations.delete.send()).body.id).ended;
        judge.expectSwap(/\/state$/);
        judge.forgetVolumes(/\/cache$/);
      },
      send: () => post('restore', query),
      verify: () =>
        data.expect('latest', `${NAME}-db-1/data`).then(() => data.expect('backed up', `${NAME}-db-1/cache`)),
    },
    'restore-csi': {
      prepare: async () => (before = await data.csiVolume('orders')),
      send: () => post('restore', { volume: 'orders' }),
      async verify() {
        const now = await data.csiVolume('orders');
        assert.ok(now.copyOf === before.id && now.writers === 1, `The job is not on a copy: ${JSON.stringify(now)}`);
        assert.ok(drover.ec2.volumes.has(before.id), 'The earlier volume was deleted');
      },
    },
    'restore-deleted-csi': {
      async prepare() {
        before = await Promise.all(['orders', 'cache'].map(data.csiVolume));
        await executions.get((await operations.delete.send()).body.id).ended;
      },
      send: () => post('restore', query),
      async verify() {
        const [orders, cache] = await Promise.all(['orders', 'cache'].map(data.csiVolume));
        assert.deepEqual([orders.id, orders.writers, cache.copyOf], [before[0].id, 1, before[1].id]);
      },
    },
    ...copyOperations(drover, judge, data),
    recover: {
      prepare: () => data.write('latest').then(() => terminate('server-1', 'server-2')),
      send: () => post('recover', { deleteVolumes: 'true' }),
      verify: () => data.expect('latest'),
    },
    release: releaseOf(drover),
    delete: { send: () => request('DELETE /v1/clusters/{name}', { path }) },
    purge: {
      async prepare() {
        if (leaver) await onSecondary('DELETE /v1/clusters/{name}');
        judge.forgetVolumes();
      },
      send: () => request('DELETE /v1/clusters/{name}', { path, query: { deleteVolumes: 'true' } }),
    },
  };
  return { operations, file: () => file };
}
