import { afterAll, beforeAll, describe, expect, onTestFailed, test } from 'vitest';
import { applyThroughApi, ok, planOf, viewOf } from './testing/clusters.ts';
import { busyboxJob, nomadOperator } from './testing/nomad.ts';
import { startSandbox, type Sandbox } from './testing/sandbox.ts';

const APART = 'count = 2\nconstraint {\noperator = "distinct_hosts"\nvalue = "true"\n}';
const ON_PLAN_9 = 'constraint {\nattribute = "${attr.kernel.name}"\nvalue = "plan9"\n}';

/** With `detach` the apply does not wait for a job, so only the check can find it a client. */
const fileWith = (...jobs: string[]) => ({
  name: 'auto',
  backups: { every: 'never' },
  nomad: { jobs: jobs.map((content) => ({ content, detach: true })) },
  groups: {
    server: { count: 1, roles: ['consul-server', 'nomad-server', 'nomad-client'] },
    client: { roles: ['nomad-client'], autoscale: { min: 0, max: 2, idleFor: '1m' } },
  },
});

describe.each(['simulated', 'containers'] as const)('on %s hosts', (hosts) => {
  let sandbox: Sandbox;
  beforeAll(async () => void (sandbox = await startSandbox({ hosts })));
  afterAll(() => sandbox?.stop());

  const status = () => ok(sandbox.drover(['status', 'auto']));
  const operations = () => ok(sandbox.drover(['operations', 'auto']));
  async function nodesAfterCheck() {
    await sandbox.fireSchedules();
    return (await viewOf(sandbox, 'auto')).nodes.map(({ name, state }) => `${name} ${state}`).sort();
  }

  test(
    'a job that does not fit gets a new client, which goes again after the job stops',
    { timeout: 600_000 },
    async () => {
      onTestFailed(async () => console.log(await status(), await operations()));
      const odd = busyboxJob('odd', 'exec sleep 3600', { group: ON_PLAN_9 });
      const file = fileWith(busyboxJob('web', 'exec sleep 3600', { group: APART }), odd);
      await applyThroughApi(sandbox, file);
      const nomad = hosts === 'containers' ? await nomadOperator(sandbox, 'auto') : undefined;
      const running = async () =>
        (await nomad!.get('/v1/allocations'))
          .flatMap((one) => (one.ClientStatus === 'running' ? one.NodeName : []))
          .sort();

      await expect
        .poll(nodesAfterCheck, { timeout: 180_000, interval: 3000 })
        .toEqual(['auto-client-1 ready', 'auto-server-1 ready']);
      if (nomad)
        await expect.poll(running, { timeout: 60_000, interval: 1000 }).toEqual(['auto-client-1', 'auto-server-1']);
      await ok(sandbox.drover(['scale', 'auto', 'client', '1']));
      await sandbox.fireSchedules();
      expect(await planOf(sandbox, file)).toEqual([]);
      expect(await status()).toMatch(
        /Group client has 1 node, and scales from 0 to 2.\nThe job odd waits, and no group .*plan9/,
      );

      await applyThroughApi(sandbox, fileWith(odd));
      await expect.poll(nodesAfterCheck, { timeout: 240_000, interval: 10_000 }).toEqual(['auto-server-1 ready']);
      if (nomad) {
        expect((await nomad.get('/v1/nodes')).map(({ Name }) => Name)).toEqual(['auto-server-1']);
        expect(await ok(nomad.run('consul members'))).not.toMatch(/auto-client-1.*(alive|failed)/);
      }
      expect(await operations()).not.toContain('failed');
      expect(await sandbox.denials()).toEqual([]);
    },
  );
});
