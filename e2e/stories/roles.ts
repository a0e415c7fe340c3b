import assert from 'node:assert/strict';
import { sleep } from '../faults/rig/time.ts';
import { startOperator } from './operator.ts';

const ROLE = '/v1/credentials/{name}/roles/{role}/tokens';
const PROGRAMS = {
  consul: ['CONSUL_HTTP_TOKEN', '8501/v1/acl/token/self'],
  nomad: ['NOMAD_TOKEN', '4646/v1/acl/token/self'],
  vault: ['VAULT_TOKEN', '8200/v1/auth/token/lookup-self'],
};
const ALL = Object.keys(PROGRAMS);
const role = {
  nomad: 'node { policy = "read" }',
  consul: 'operator = "read"',
  vault: 'path "secret/*" { capabilities = ["read"] }',
};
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
  const { drover, ask, apply, put, run, succeeded, instanceOf, credentials } = await startOperator('shop');

  async function issue(name: string, query = {}) {
    const path = { name: 'shop', role: name };
    const { id } = await succeeded(await ask(`POST ${ROLE}`, { path, query }));
    return (await ask(`GET ${ROLE}/{id}`, { path: { ...path, id } })).credentials.env;
  }

  async function accepting(env) {
    const host = { instanceId: await instanceOf('server-1') };
    const ca = (await credentials()).files.NOMAD_CACERT.content;
    const found = [];
    for (const [name, [variable, path]] of Object.entries(PROGRAMS)) {
      const headers = { [`x-${name}-token`]: env[variable] };
      const request = { method: 'GET', url: new URL(`https://127.0.0.1:${path}`), headers, body: '', ca, from: host };
      const { status } = await drover.programs.find((one) => one.name === name).http(host, request);
      assert.ok([200, 403].includes(status), `${name} answered ${status}`);
      if (status === 200) found.push(name);
    }
    return found;
  }

  const both = withRoles({ developer: role, auditor: role });
  await apply(both);

  return {
    async 'tokens are issued while a roll holds the lock, and expire'() {
      const roll = await put({ ...both, nomad: { config: { log_level: 'DEBUG' } } });
      const env = await issue('developer', { lifetime: '1h' });
      assert.equal((await ask('GET /v1/clusters/{name}')).state, 'updating');
      await succeeded(roll);
      await apply(both);
      assert.deepEqual(await accepting(env), ALL);
      await sleep(3_600_000);
      assert.deepEqual(await accepting(env), []);
    },

    async 'a role that comes back revives no token, and one that loses a policy loses that token alone'() {
      const [developer, auditor] = [await issue('developer'), await issue('auditor')];
      await apply(withRoles({ developer: { ...role, vault: undefined } }));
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
      assert.deepEqual((await ask('GET /v1/volumes')).volumes, [], 'The volumes were not adopted');
      assert.deepEqual(await accepting(env), []);
    },
  };
}
