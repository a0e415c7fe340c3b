import assert from 'node:assert/strict';
import { askerOf } from '../faults/host.ts';
import { sdkError } from '../faults/rig/account.ts';
import { said, startOperator } from './operator.ts';

const task = { Name: 'main', Driver: 'docker', Resources: { MemoryMB: 16 } };
const jobOf = (ID: string, { job = {}, group = {} } = {}) => ({
  ID,
  TaskGroups: [{ Name: 'main', Services: [{ Name: ID }], Tasks: [task], ...group }],
  ...job,
});
const on = (node: string) => ({ Constraints: [{ LTarget: '${node.unique.name}', RTarget: `shop-${node}` }] });
const JOURNAL = { Volumes: { data: { Type: 'csi', Source: 'orders' } } };

const withClients = (count: number, volumes: object = { orders: { size: 1 } }) => ({
  name: 'shop',
  nomad: { csi: { ebs: { volumes } } },
  groups: {
    server: { count: 1, roles: ['consul-server', 'nomad-server'] },
    vault: { count: 3, roles: ['vault-server'] },
    client: { count, roles: ['nomad-client'] },
  },
});
const CONSENT = { allowReplace: 'true' };

export async function startParts() {
  let breaksAt = '';
  const operator = await startOperator('shop', async ({ action, invocation }, proceed) =>
    action === 'SendCommand' && breaksAt && invocation.step.endsWith(breaksAt)
      ? sdkError('AccessDeniedException')
      : proceed(),
  );
  const { drover, apply, ended, post, run, instanceOf } = operator;

  const ask = async (program: string, path: string, body?: object) =>
    askerOf(drover, program, await instanceOf('server-1'), await operator.credentials())(path, JSON.stringify(body));
  const submit = (id: string, parts = {}) => ask('nomad', 'jobs', { Job: jobOf(id, parts) });
  const allocationsOf = async (job: string) => await ask('nomad', `job/${job}/allocations`);
  /** The simulated Consul lists a service for each task that a client really runs, and for what a restore left there. */
  async function nodesOf(service: string) {
    await allocationsOf(service);
    return (await ask('consul', `health/service/${service}`)).map(({ Node }) => Node.Node.slice('shop-'.length));
  }
  const backUp = async () => (await run('backups')).id;
  const restore = (backup: string) => run('restore', { ...CONSENT, backup });
  async function replace(node: string) {
    const request = { path: { name: 'shop', node: `shop-${node}` }, query: CONSENT };
    await operator.succeeded(await operator.ask('POST /v1/clusters/{name}/nodes/{node}/replace', request));
  }

  return {
    async 'jobs run again after their clients were replaced and removed, and one that never ran fails nothing'() {
      await apply(withClients(2));
      await submit('web');
      await submit('journal', { group: JOURNAL });
      await submit('everywhere', { job: { Type: 'system' } });
      await submit('nowhere', { job: on('none') });
      const backup = await backUp();
      await replace('client-1');
      await apply(withClients(1), { allowRemove: 'true' });
      assert.deepEqual(said(await restore(backup), /run again \(|fewer|though/), [
        'The jobs of the backup run again (5)',
      ]);
      for (const job of ['web', 'journal', 'everywhere']) assert.deepEqual(await nodesOf(job), ['client-1'], job);
      assert.equal((await ask('nomad', 'nodes')).length, 1);
    },

    async 'a client that stayed keeps its tasks, gets back those that ended, and obeys servers that are behind it'() {
      await submit('changed');
      const [[web], backup] = [await allocationsOf('web'), await backUp()];
      for (let version = 0; version < 200; version++) await submit('changed', { job: { Meta: { version } } });
      await submit('later');
      assert.deepEqual(said(await restore(backup), /^Replacing/), [
        'Replacing 1 allocation that ended or started since the backup',
      ]);
      assert.deepEqual(await allocationsOf('web'), [web]);
      assert.deepEqual([await nodesOf('changed'), await ask('consul', 'health/service/later')], [['client-1'], []]);
    },

    async 'a CSI volume from after the backup keeps its EBS volume'() {
      const backup = await backUp();
      await apply(withClients(1, { orders: { size: 1 }, later: { size: 1 } }));
      const { ExternalID } = await ask('nomad', 'volume/csi/later');
      await restore(backup);
      assert.equal((await ask('nomad', 'volume/csi/later')).ExternalID, ExternalID);
    },

    async 'a job that ran and has no place now fails the restore by its name, and no later apply'() {
      await apply(withClients(2));
      await submit('pinned', { job: on('client-2') });
      const backup = await backUp();
      await apply(withClients(1), { allowRemove: 'true' });
      const { failure } = await ended(await post('restore', { ...CONSENT, backup }));
      assert.equal(failure.code, 'JOB_NOT_PLACED');
      assert.match(failure.message, /The job pinned ran at the time of the backup/);
      await apply(withClients(1));
      await apply(withClients(2));
    },

    async 'an apply finishes a restore that broke off once the servers had their state'() {
      const backup = await backUp();
      await submit('changed', { job: { Meta: { version: 'newer' } } });
      breaksAt = 'Run workloads';
      assert.equal((await ended(await post('restore', { ...CONSENT, backup }))).state, 'failed');
      breaksAt = '';
      assert.equal(said(await apply(withClients(2)), /^Replacing 1 allocation/).length, 1);
      assert.equal((await nodesOf('changed')).length, 1);
    },

    async "a repair releases the dead client's claim"() {
      const [node] = await nodesOf('journal');
      await operator.byHand('Terminate', node);
      await allocationsOf('journal');
      assert.equal((await operator.check()).kind, 'repair');
      assert.equal((await nodesOf('journal')).length, 1);
    },
  };
}
