import assert from 'node:assert/strict';
import { sleep } from '../faults/rig/time.ts';
import { ALL, ROLE, rolesOf } from '../faults/roles.ts';
import { startOperator } from './operator.ts';

const CONSENT = { allowReplace: 'true', allowDowntime: 'true' };

const withRoles = (roles?: object, more = {}) => ({
  name: 'shop',
  ...(roles && { access: { roles } }),
  groups: {
    server: { count: 3, roles: ALL.map((name) => `${name}-server`), volumes: { state: { size: 5, mount: '/data' } } },
  },
  ...more,
});

export async function startParts() {
  const { drover, ask, apply, put, post, run, succeeded } = await startOperator('shop');
  const { issue, accepting } = rolesOf(drover, 'shop');
  const both = withRoles({ developer: ROLE, auditor: ROLE });
  await apply(both);

  return {
    async 'tokens are issued all through a replacement of the servers and a rotation of the CA'() {
      for (const start of [
        () => put({ ...both, defaults: { instanceType: 'm5.xlarge' } }),
        () => post('rotate', { ca: 'true' }),
      ]) {
        const operation = await start();
        const asked = [];
        for (; drover.executions.get(operation.id).status === 'RUNNING'; await sleep(3000))
          asked.push(issue('developer'));
        await Promise.all(asked);
        assert.ok(asked.length > 5, `Only ${asked.length} requests were made`);
        await succeeded(operation);
      }
      await apply(both);
    },

    async 'a token expires'() {
      const env = await issue('developer', { lifetime: '1h' });
      assert.deepEqual(await accepting(env), ALL);
      await sleep(3_600_000);
      assert.deepEqual(await accepting(env), []);
    },

    async 'a role that comes back revives no token, and one that loses a policy loses that token alone'() {
      const [developer, auditor] = [await issue('developer'), await issue('auditor')];
      await apply(withRoles({ developer: { ...ROLE, vault: undefined } }));
      await apply(both);
      assert.deepEqual([await accepting(developer), await accepting(auditor)], [['consul', 'nomad'], []]);
    },

    async 'a rotation revokes the tokens of roles, and new ones can be had after it'() {
      for (const query of [{}, { ca: 'true' }]) {
        const env = await issue('developer');
        assert.deepEqual(await accepting(env), ALL);
        await run('rotate', query);
        assert.deepEqual(await accepting(env), []);
      }
    },

    async 'a restore revives no token, though the file has dropped `access` since'() {
      const env = await issue('auditor');
      const { id: backup } = await run('backups');
      await apply(withRoles());
      await run('restore', { ...CONSENT, backup });
      assert.deepEqual(await accepting(env), []);
    },

    async 'a new cluster on kept state volumes takes none of their tokens over'() {
      await apply(both);
      const env = await issue('auditor');
      await succeeded(await ask('DELETE /v1/clusters/{name}'));
      const { server } = both.groups;
      const volumes = { state: { ...server.volumes.state, adopt: true } };
      await apply(withRoles(undefined, { groups: { server: { ...server, volumes } } }));
      const kept = (await ask('GET /v1/volumes')).volumes.filter(({ name }) => name.endsWith('/state'));
      assert.deepEqual(kept, [], 'The volumes were not adopted');
      assert.deepEqual(await accepting(env), []);
    },
  };
}
