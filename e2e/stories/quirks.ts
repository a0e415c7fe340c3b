import assert from 'node:assert/strict';
import { accessOf } from '../faults/access.ts';
import { askerOf } from '../faults/host.ts';
import { startOperator } from './operator.ts';

const withVolumes = (volumes: object) => ({
  name: 'shop',
  tags: { 'kubernetes.io/role': 'none' },
  nomad: { csi: { ebs: { volumes } } },
  groups: {
    server: { count: 1, roles: ['consul-server', 'nomad-server', 'vault-server'] },
    client: { count: 1, roles: ['nomad-client'] },
  },
});
const SCRATCH = withVolumes({ scratch: { size: 1, retain: false } });

export async function startParts() {
  const { drover, apply, run, instanceOf, credentials } = await startOperator('shop');
  const askNomad = async (path: string) =>
    askerOf(drover, 'nomad', await instanceOf('server-1'), await credentials())(path);
  async function asRoot(method: string, call: string) {
    const [{ env, files }, from] = [await credentials(), { instanceId: await instanceOf('server-1') }];
    const url = new URL(`https://127.0.0.1:8200/v1/auth/token/${call}`);
    const request = {
      method,
      url,
      headers: { 'x-vault-token': env.VAULT_TOKEN },
      body: '',
      ca: files.VAULT_CACERT.content,
    };
    return (await drover.programs.find(({ name }) => name === 'vault').http(from, { ...request, from })).status;
  }

  return {
    'a tag that the EBS driver reserves does not keep a CSI volume from being made': () => apply(SCRATCH),

    async 'a CSI volume is made again under the name of one that was just deleted'() {
      const { ExternalID } = await askNomad('volume/csi/scratch');
      await apply(withVolumes({}), { deleteVolumes: 'true' });
      await apply(SCRATCH);
      assert.notEqual((await askNomad('volume/csi/scratch')).ExternalID, ExternalID);
    },

    async "a rotation takes Consul and Nomad back after Drover's tokens were deleted"() {
      const [access, server] = [accessOf(drover, 'shop'), await instanceOf('server-1')];
      const leaver = await access.credentials();
      for (const program of ['consul', 'nomad']) {
        const ask = askerOf(drover, program, server, leaver);
        const isOwn = ({ Name, Description }) => /^(Bootstrap Token|Management)$/.test(Name ?? Description);
        await ask(`acl/token/${(await ask('acl/tokens')).find(isOwn).AccessorID}`, '', 'DELETE');
      }
      await run('rotate', { allowDowntime: 'true' });
      await access.expectLockedOut(leaver);
    },

    async "backups and restores go on once Vault's root token is revoked, and a rotation gives another"() {
      await asRoot('POST', 'revoke-self');
      const consent = { allowReplace: 'true', allowDowntime: 'true', deleteVolumes: 'true' };
      await run('restore', { ...consent, backup: (await run('backups')).id });
      assert.equal(await asRoot('GET', 'lookup-self'), 403);
      await run('rotate', { allowDowntime: 'true' });
      assert.equal(await asRoot('GET', 'lookup-self'), 200);
    },
  };
}
