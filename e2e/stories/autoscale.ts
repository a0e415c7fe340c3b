import { liveInstances } from '@drover/sandbox/gateway/ec2/model';
import assert from 'node:assert/strict';
import { largeJob } from '../faults/autoscaled.ts';
import { askerOf } from '../faults/host.ts';
import { sdkError, SETTINGS } from '../faults/rig/account.ts';
import { sleep } from '../faults/rig/time.ts';
import { said, startOperator } from './operator.ts';

const needs = (LTarget: string, RTarget: string) => ({ Constraints: [{ LTarget, RTarget, Operand: '=' }] });

export async function startParts() {
  let onCall: (action: string) => unknown = () => undefined;
  const operator = await startOperator('shop', async ({ action }, proceed) => (onCall(action), proceed()));
  const { drover, apply, ended, view, plan, ask } = operator;
  const file = {
    name: 'shop',
    backups: { every: 'never' },
    nomad: {},
    groups: {
      server: { count: 1, roles: ['consul-server', 'nomad-server'], volumes: { state: { size: 5, mount: '/state' } } },
      client: { roles: ['nomad-client'], autoscale: { min: 0, max: 4, idleFor: '5m' }, maxUnavailable: 4 },
      large: { roles: ['nomad-client'], nodeClass: 'large', autoscale: { min: 0, max: 2, idleFor: '5m' } },
    },
  };
  await apply(file);
  const nomad = async (...given) =>
    askerOf(drover, 'nomad', await operator.instanceOf('server-1'), await operator.credentials())(...given);
  const stop = (job: string) => nomad(`job/${job}`, '', 'DELETE');
  const copies = async (job: string) => (await nomad(`job/${job}/allocations`)).length;
  const scale = (group: string, count: unknown, query = {}) =>
    ask('POST /v1/clusters/{name}/groups/{group}/scale', {
      path: { name: 'shop', group },
      query: { count: String(count), ...query },
    });

  /** Runs the check of each of these minutes, and gives what has come of it: each decision, or else the failure. */
  async function minutes(count: number): Promise<string[]> {
    const results = [];
    for (let minute = 0; minute < count; minute++, await sleep(60_000)) {
      const before = drover.executions.size;
      await drover.checkDemand();
      if (drover.executions.size === before) continue;
      const operation = await ended({ id: [...drover.executions.keys()].at(-1) });
      results.push(...(operation.failure ? [operation.failure.code] : said(operation, /^Group /)));
    }
    return results;
  }

  async function expectClients(...names: string[]) {
    const { nodes, state } = await view();
    const clients = nodes.filter(({ group }) => group !== 'server').map(({ name }) => name.replace('shop-', ''));
    assert.deepEqual([state, clients], ['ready', names]);
    assert.equal(liveInstances(drover.ec2).length, names.length + 1);
  }

  return {
    async 'a group grows from zero by as many nodes as the waiting allocations need'() {
      assert.deepEqual([...drover.aws.eventBridge.enabledRules], [`${SETTINGS.stack}-demand`]);
      assert.deepEqual(await minutes(2), []);
      await nomad('jobs', largeJob('web', 5, { MemoryMB: 3000 }));
      assert.deepEqual(await minutes(10), [
        'Group client gets 3 more nodes: 5 allocations of the job web wait for room',
      ]);
      await expectClients('client-1', 'client-2', 'client-3');
      assert.equal(await copies('web'), 5);
    },

    async 'a plan leaves the size alone, and a repair and a restore keep it'() {
      assert.deepEqual(await plan(file), []);
      await operator.run('backups');
      await operator.byHand('Terminate', 'client-3');
      assert.equal((await operator.check()).kind, 'repair');
      await operator.run('restore', { allowReplace: 'true', allowDowntime: 'true' });
      await expectClients('client-1', 'client-2', 'client-3');
    },

    async 'the group that meets the constraints grows, in the zone that they name, and no further than its max'() {
      const zone = (await view()).nodes.find(({ name }) => name === 'shop-client-3').zone;
      await nomad(
        'jobs',
        largeJob('etl', 3, { ...needs('${node.class}', 'large'), group: needs('${meta.drover_zone}', zone) }),
      );
      assert.deepEqual(await minutes(3), ['Group large gets 2 more nodes: 2 allocations of the job etl wait for room']);
      assert.equal(await copies('etl'), 2);
      assert.deepEqual((await view()).scaling.notes, ['The job etl waits, and large can grow no further now.']);
    },

    async 'idle nodes go after idleFor, down to zero'() {
      await stop('etl');
      assert.deepEqual(await minutes(4), []);
      assert.match(
        (await minutes(4)).join('\n'),
        /^(Group large loses 1 node: the work of \S+ has fitted elsewhere for 5m\n?){2}$/,
      );
      await expectClients('client-1', 'client-2', 'client-3');
    },

    async 'work that fits elsewhere is moved, and the group then stays as it is'() {
      await nomad('jobs', largeJob('web', 3, { MemoryMB: 3000 }));
      assert.match((await minutes(30)).join('\n'), /^Group client loses 1 node: [^\n]*$/);
      assert.equal(await copies('web'), 3);
      await stop('web');
      await minutes(7);
      await expectClients();
    },

    async 'a job that no group could run adds no node, and is named'() {
      await nomad('jobs', largeJob('huge', 1, { MemoryMB: 50_000 }));
      await nomad('jobs', largeJob('gpu', 1, needs('${meta.gpu}', 'yes')));
      assert.deepEqual(await minutes(3), []);
      const notes = (await view()).scaling.notes.join('\n');
      assert.match(notes, /job huge waits, and no group .*client: it needs 50000 MB of memory/);
      assert.match(notes, /job gpu waits, and no group .*large: it needs \$\{meta.gpu\} = yes/);
      await stop('huge').then(() => stop('gpu'));
    },

    async 'a job that only a running node can judge costs each group one node, once'() {
      await nomad('jobs', largeJob('odd', 4, needs('${attr.os.name}', 'plan9')));
      const decisions = await minutes(45);
      assert.deepEqual(
        decisions.filter((one) => one.includes('gets')).map((one) => one.split(':')[0]),
        ['Group client gets 1 more node', 'Group large gets 1 more node'],
      );
      await expectClients();
      assert.match((await view()).scaling.notes[0], /^The job odd waits, and no group/);
      await stop('odd');
    },

    async 'at a quota the nodes that came join, and the group backs off ever longer and says so'() {
      let room = 1;
      onCall = (action) => (action === 'RunInstances' && room-- <= 0 ? sdkError('VcpuLimitExceeded') : undefined);
      await nomad('jobs', largeJob('web', 3, needs('${meta.drover_group}', 'client')));
      assert.deepEqual(await minutes(20), Array(4).fill('QUOTA_EXCEEDED'));
      const { nodes, state, scaling } = await view();
      assert.deepEqual([state, nodes.length, await copies('web'), await plan(file)], ['ready', 2, 1, []]);
      assert.match(scaling.groups[0].backOff.reason, /^QUOTA_EXCEEDED: .*VcpuLimitExceeded/);
      onCall = () => undefined;
      assert.equal((await minutes(15)).length, 1);
      assert.deepEqual([await copies('web'), (await view()).scaling.groups[0].backOff], [3, undefined]);
      await stop('web');
    },

    async 'drover scale keeps within the bounds, and an apply is told to wait for it'() {
      const codes = [
        await scale('client', 5),
        await scale('server', 3),
        await scale('nobody', 1),
        await scale('client', '-1'),
      ];
      assert.deepEqual(
        codes.map(({ code }) => code),
        ['CANNOT_SCALE', 'CANNOT_SCALE', 'GROUP_NOT_FOUND', 'BAD_REQUEST'],
      );
      assert.equal((await scale('client', 3)).state, 'succeeded');
      const started = await scale('client', 4);
      assert.equal((await operator.put(file)).waitFor, started.id);
      assert.equal((await ask('POST /v1/clusters/{name}/plan', { body: file })).waitFor, started.id);
      await operator.succeeded(started);
      await expectClients('client-1', 'client-2', 'client-3', 'client-4');
    },

    async 'a paused cluster is not scaled, and a lower max removes nodes'() {
      await operator.post('pause');
      assert.deepEqual(await minutes(8), []);
      await operator.post('resume');
      file.groups.client.autoscale = { min: 1, max: 3, idleFor: '5m' };
      assert.deepEqual(await plan(file), ['cluster shop', 'node shop-client-4']);
      await apply(file);
    },

    async "the last node in a CSI volume's zone stays, though the numbers then have a gap"() {
      const { zone } = (await view()).nodes.find(({ name }) => name === 'shop-client-2');
      file.nomad = { csi: { ebs: { volumes: { orders: { size: 1, zone } } } } };
      await apply(file, { allowDowntime: 'true' });
      await minutes(8);
      await expectClients('client-2');
      assert.deepEqual(await plan(file), []);
      file.groups.client.autoscale.min = 0;
      file.groups.large.autoscale.min = 1;
      await apply(file);
      assert.match((await scale('client', 0)).title, /zone of each CSI volume/);
      assert.deepEqual(await minutes(8), []);
    },

    async 'an apply adds the nodes that its own jobs need'() {
      file.nomad.jobs = [{ source: 'api.json', content: largeJob('api', 4) }];
      assert.match(said(await apply(file), /^Group /).join(), /^Group client gets 2 more nodes: .* api wait/);
      assert.equal(await copies('api'), 4);
      assert.deepEqual(await plan(file), []);
    },

    async "a guest's clients follow the jobs of the Nomad that they have joined"() {
      const guest = { name: 'edge', consul: { join: { cluster: 'shop' } }, nomad: { join: { cluster: 'shop' } } };
      const groups = { client: { roles: ['nomad-client'], nodeClass: 'edge', autoscale: { min: 1, max: 2 } } };
      const path = { name: 'edge' };
      const started = await ask('PUT /v1/clusters/{name}', { path, body: { ...guest, groups } });
      await drover.executions.get(started.id).ended;
      await nomad('jobs', largeJob('cache', 2, needs('${node.class}', 'edge')));
      await drover.checkDemand();
      await [...drover.executions.values()].at(-1).ended;
      assert.equal(await copies('cache'), 2);
    },
  };
}
