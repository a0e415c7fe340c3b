import { REBOOT_MARKER, UPDATES } from '@drover/sandbox/hosts/simulated/programs/live-scripts';
import assert from 'node:assert/strict';
import { sleep } from '../faults/rig/time.ts';
import { said, startOperator } from './operator.ts';

const HOUR = 3_600_000;

function windowFrom(start: number, end: number) {
  const moment = (at: number) => new Date(at).toUTCString().replace(/^(\w+),.* (\d\d:\d\d):.*/, '$1:$2');
  return `${moment(start)}-${moment(end)}`.toLowerCase();
}

export async function startParts() {
  const { drover, apply, ask, check, ended, put, post, run, view, instanceOf } = await startOperator('shop');
  let [db, top] = [{ count: 3, instanceType: 'm5.large', cloudInit: {} }, {}];
  const file = (more = {}) => ({
    ...{ name: 'shop', backups: { every: 'never' }, ...top },
    groups: {
      server: { count: 3, roles: ['consul-server', 'nomad-server'] },
      client: { count: 2, roles: ['nomad-client'] },
      db: { volumes: { data: { size: 1, mount: '/data' } }, ...db, ...more },
    },
  });
  await apply(file());
  const hostOf = async (node: string) => drover.hosts.view(await instanceOf(node));
  const machines = async () => (await view()).nodes.filter(({ group }) => group === 'db');
  const identities = async () => (await machines()).map(({ instanceId, privateIp }) => `${instanceId} ${privateIp}`);
  const contents = async (path: string) =>
    (await machines()).map(({ instanceId }) => drover.hosts.view(instanceId).readFile(path));
  const types = async () => (await machines()).map(({ instanceId }) => drover.ec2.instances.get(instanceId).type.name);
  const rounds = (operation) => said(operation, /^(Updating|Restarting|Replacing)/).map((line) => line.split(':')[0]);
  const changesOf = async (body) => (await ask('POST /v1/clusters/{name}/plan', { body })).changes;
  const before = await identities();
  const config = (content: string) => ({ '/etc/db.conf': { content, restart: ['db'] } });

  return {
    async 'files reach the machines one by one, and those that are dropped go'() {
      db.cloudInit = { configFiles: { '/etc/db.conf': 'up', '/data/old': 'old' }, packages: ['jq'] };
      assert.deepEqual(
        rounds(await apply(file())),
        [1, 2, 3].map((index) => `Updating shop-db-${index}`),
      );
      assert.deepEqual(await contents('/data/old'), ['old', 'old', 'old']);
      db = { ...db, healthCheck: 'cat /etc/db.conf | grep up', cloudInit: { configFiles: config('up again') } };
      assert.match(said(await apply(file()), /^Restarting/)[0], /which restarts db\.service/);
      assert.deepEqual(await contents('/data/old'), [undefined, undefined, undefined]);
      assert.deepEqual([await identities(), await changesOf(file())], [before, []]);
    },

    async 'a failing healthCheck stops the rounds, and the earlier file undoes the change'() {
      const { failure } = await ended(
        await put(file({ cloudInit: { configFiles: { ...config('down'), '/etc/x': '' } } })),
      );
      assert.deepEqual([failure.code, failure.node], ['HEALTH_CHECK_FAILED', 'shop-db-1']);
      assert.deepEqual(await contents('/etc/db.conf'), ['down', 'up again', 'up again']);
      assert.deepEqual(rounds(await apply(file())), ['Restarting shop-db-1']);
      assert.deepEqual([(await contents('/etc/db.conf'))[0], (await contents('/etc/x'))[0]], ['up again', undefined]);
    },

    async 'a new type needs consent, and one with no capacity leaves the machine running'() {
      db.instanceType = 'c5.xlarge';
      assert.match(JSON.stringify(await put(file())), /stops and starts shop-db-1.*--allow-downtime/);
      drover.ec2.faults.add({ kind: 'no-capacity', instanceType: 'c5.xlarge' });
      const { failure } = await ended(await put(file(), { allowDowntime: 'true' }));
      assert.deepEqual([failure.code, failure.node], ['NO_CAPACITY', 'shop-db-1']);
      const [{ state, instanceId }] = await machines();
      assert.deepEqual([state, drover.ec2.instances.get(instanceId).state], ['ready', 'running']);
      assert.deepEqual(await types(), ['m5.large', 'm5.large', 'm5.large']);
      db.instanceType = ['c5.xlarge', 'r5.large'];
      await apply(file(), { allowDowntime: 'true' });
      assert.deepEqual(await types(), ['r5.large', 'r5.large', 'r5.large']);
      assert.deepEqual([await identities(), await changesOf(file())], [before, []]);
    },

    async 'a patch takes only the nodes with updates, and reboots only those that need it'() {
      const due = { 'server-1': 'reboot', 'server-2': 'reboot', 'client-1': 'reboot', 'db-1': '' };
      for (const [node, text] of Object.entries(due)) (await hostOf(node)).writeFile(UPDATES, text);
      (await hostOf('db-3')).writeFile(REBOOT_MARKER, '');
      await check();
      const waiting = async () => (await view()).nodes.flatMap(({ name, needsReboot }) => (needsReboot ? name : []));
      assert.deepEqual([await waiting(), (await view()).state], [['shop-db-3'], 'ready']);
      const patched = await run('patch');
      const lines = said(patched, /^(Draining|Rebooting)/).map((line) => line.split(',')[0]);
      assert.deepEqual(lines.slice(0, 2).sort(), ['Rebooting shop-server-1', 'Rebooting shop-server-2']);
      assert.deepEqual(lines.slice(2), ['Draining shop-client-1', 'Rebooting shop-client-1', 'Rebooting shop-db-3']);
      assert.deepEqual([await waiting(), (await view()).state, await changesOf(file())], [[], 'ready', []]);
      assert.deepEqual(rounds(await run('patch')), []);
    },

    async 'a patch spares no server while another is down'() {
      (await hostOf('server-1')).writeFile(UPDATES, 'reboot');
      await drover.answer('StopInstances', { InstanceIds: [await instanceOf('server-2')] });
      await sleep(60_000);
      assert.equal((await ended(await post('patch'))).failure.code, 'QUORUM_AT_RISK');
      await apply(file());
    },

    async 'the window starts one patch, and none outside it'() {
      top = { maintenance: windowFrom(Date.now() + HOUR, Date.now() + 2 * HOUR) };
      await apply(file());
      assert.equal(await check(), undefined);
      await sleep(HOUR);
      assert.deepEqual(rounds(await check()), ['Restarting shop-server-1']);
      assert.equal(await check(), undefined);
    },
  };
}
