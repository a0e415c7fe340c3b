import { liveInstances } from '@drover/sandbox/gateway/ec2/model';
import assert from 'node:assert/strict';
import { askerOf } from '../faults/host.ts';
import { sdkError } from '../faults/rig/account.ts';
import { sleep } from '../faults/rig/time.ts';
import { said, startOperator } from './operator.ts';

const TYPES = ['m5.large', 'c5.xlarge'];

export async function startParts() {
  let onCall: (step: string, action: string, input) => Promise<unknown> = async () => undefined;
  const operator = await startOperator('shop', async ({ action, input, invocation }, proceed) => {
    await onCall(invocation.step, action, input);
    return proceed();
  });
  const { drover, apply, ended, put, post, view, instanceOf } = operator;

  let [type, client, more] = [0, { count: 4 }, {}];
  const file = () => ({
    name: 'shop',
    backups: { every: 'never' },
    groups: {
      server: { count: 1, roles: ['consul-server', 'nomad-server'] },
      client: { roles: ['nomad-client'], instanceType: TYPES[type % 2], ...client },
      ...more,
    },
  });
  await apply(file());
  const asker = askerOf(drover, 'nomad', await instanceOf('server-1'), await operator.credentials());
  const submit = (Count: number, MemoryMB: number) => {
    const Tasks = [{ Name: 'main', Driver: 'docker', Resources: { MemoryMB } }];
    return asker('jobs', JSON.stringify({ Job: { ID: 'web', TaskGroups: [{ Name: 'main', Count, Tasks }] } }));
  };
  const nodesOfJob = async () => (await asker('job/web/allocations')).map(({ NodeName }) => NodeName);
  const running = async () =>
    (await asker('job/web/allocations')).filter(({ ClientStatus }) => ClientStatus === 'running');
  const countOfJob = async () => (await asker('job/web')).TaskGroups[0].Count;
  const rounds = (operation) => said(operation, /^(Adding|Replacing|Removing)/).map((line) => line.split(':')[0]);

  /** Replaces the clients, and notes the fewest and the most copies that the job ran meanwhile. */
  async function roll(fields: object = {}) {
    [type, client] = [type + 1, { count: 4, ...fields }];
    const [seen, placed] = [new Set<number>(), new Set<number>()];
    let rolling = true;
    const rolled = apply(file()).finally(() => (rolling = false));
    for (; rolling; await sleep(100)) {
      seen.add((await running()).length);
      placed.add((await nodesOfJob()).length);
    }
    const operation = await rolled;
    const [fewest, most] = [Math.min(...seen), Math.max(...seen)];
    return { fewest, most, placed: [...placed], rounds: rounds(operation), operation };
  }

  async function expectNodes(count: number) {
    assert.equal((await view()).nodes.length, count);
    assert.equal(liveInstances(drover.ec2).length, count);
  }

  return {
    async 'jobs that fit elsewhere get no surge'() {
      await submit(4, 2000);
      const { placed, rounds } = await roll();
      assert.deepEqual([placed, rounds], [[4], [1, 2, 3, 4].map((index) => `Replacing shop-client-${index}`)]);
    },

    async 'jobs that would not fit get a surge by default, and lose a copy with maxSurge: 0'() {
      await submit(4, 5000);
      const { fewest, most, rounds } = await roll();
      assert.deepEqual([most, await countOfJob()], [5, 4]);
      assert.deepEqual([fewest, rounds[0], rounds.at(-1)], [4, 'Adding shop-client-5', 'Removing shop-client-5']);
      assert.equal(rounds.length, 6);
      await expectNodes(5);
      assert.equal((await roll({ maxSurge: 0 })).fewest, 3);
    },

    async 'a cancelled roll takes its surge node away before it stops'() {
      [type, client] = [type + 1, { count: 4 }];
      onCall = async (step) => {
        if (step !== '1 Launch instances') return;
        onCall = async () => undefined;
        await post('cancel');
      };
      const operation = await ended(await put(file()));
      assert.equal(operation.failure.code, 'CANCELLED');
      assert.deepEqual(rounds(operation), [
        'Adding shop-client-5',
        'Replacing shop-client-1',
        'Removing shop-client-5',
      ]);
      await expectNodes(5);
    },

    async 'after a failure the surge node keeps its job, and goes with the earlier file'() {
      onCall = async (step, action) =>
        step === '1 Launch instances' && action === 'RunInstances' ? sdkError('VcpuLimitExceeded') : undefined;
      assert.equal((await ended(await put(file()))).failure.code, 'QUOTA_EXCEEDED');
      onCall = async () => undefined;
      assert.equal((await nodesOfJob()).length, 4);
      type--;
      assert.ok((await operator.plan(file())).includes('node shop-client-5'));
      await apply(file());
      await expectNodes(5);
      assert.deepEqual(await operator.plan(file()), []);
    },

    async 'spare copies that a broken-off roll has left go with the next apply'() {
      [type, client] = [type + 1, { count: 4 }];
      const started = await put(file());
      while ((await countOfJob()) === 4) await sleep(50);
      onCall = async (step, action) =>
        step.endsWith('Drain nodes') && action === 'SendCommand' ? sdkError('AccessDeniedException') : undefined;
      assert.ok((await ended(started)).failure);
      onCall = async () => undefined;
      assert.equal(await countOfJob(), 5);
      type--;
      await apply(file());
      assert.deepEqual([await countOfJob(), (await nodesOfJob()).length], [4, 4]);
      await expectNodes(5);
    },

    async 'a job that runs alone is never run twice, and the roll says so'() {
      await submit(1, 100);
      const { most, operation } = await roll({ maxSurge: 1 });
      assert.equal(most, 1);
      assert.ok(said(operation, /^The job web moves without a spare copy, as it runs alone/).length > 0);
    },

    async 'no round takes all the copies of a job'() {
      await submit(2, 100);
      const drained = [];
      onCall = async (step, action) => {
        if (!step.endsWith('Drain nodes') || action !== 'Query' || drained[parseInt(step)]) return;
        drained[parseInt(step)] = await nodesOfJob();
      };
      const { rounds } = await roll({ maxUnavailable: '100%' });
      onCall = async () => undefined;
      assert.equal(rounds[0], 'Replacing shop-client-1');
      for (const [at, round] of rounds.entries())
        assert.ok(!drained[at].every((node) => round.includes(node)), `${round} ran all of ${drained[at]}`);
    },

    async "a round's commands do not reach the clients that it leaves alone"() {
      client = { count: 4, nomadToken: { policy: 'node { policy = "read" }' } };
      await apply(file());
      const others = await Promise.all([2, 3, 4].map((index) => instanceOf(`client-${index}`)));
      const reached = new Set();
      onCall = async (step, action, input) => {
        if (action === 'SendCommand' && !/Fix|Recheck/.test(step)) for (const id of input.InstanceIds) reached.add(id);
      };
      const path = { name: 'shop', node: 'shop-client-1' };
      await operator.succeeded(await operator.ask('POST /v1/clusters/{name}/nodes/{node}/replace', { path }));
      onCall = async () => undefined;
      assert.deepEqual(
        others.filter((id) => reached.has(id)),
        [],
      );
      assert.ok(drover.hosts.view(await instanceOf('client-1')).readFile('/etc/drover/nomad.token'));
    },

    async 'a surge node needs no consent, and does not delete a kept volume that it finds'() {
      const db = (count: number, retain: boolean, instanceType: string) => ({
        db: { count, instanceType, maxSurge: 1, volumes: { data: { size: 1, mount: '/data', retain } } },
      });
      more = db(2, true, TYPES[0]);
      await apply(file());
      more = db(1, true, TYPES[0]);
      await apply(file(), { allowRemove: 'true' });
      const kept = async () => (await operator.ask('GET /v1/volumes')).volumes.map(({ volumeId }) => volumeId);
      const before = await kept();
      more = db(1, false, TYPES[1]);
      const operation = await apply(file(), { allowReplace: 'true' });
      assert.deepEqual(rounds(operation), ['Adding shop-db-2', 'Replacing shop-db-1', 'Removing shop-db-2']);
      assert.deepEqual([await kept(), drover.ec2.volumes.has(before[0])], [before, true]);
    },
  };
}
