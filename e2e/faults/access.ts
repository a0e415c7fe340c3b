import assert from 'node:assert/strict';
import type { Drover } from './rig/drover.ts';

const APIS = {
  consul: { port: 8501, path: 'acl/tokens', header: 'x-consul-token', variable: 'CONSUL_HTTP_TOKEN' },
  nomad: { port: 4646, path: 'acl/tokens', header: 'x-nomad-token', variable: 'NOMAD_TOKEN' },
  vault: { port: 8200, path: 'auth/token/lookup-self', header: 'x-vault-token', variable: 'VAULT_TOKEN' },
};

/** Judges the tokens and the CA of `host` on the first server of a cluster: its own, or one that is federated with it. */
export function accessOf({ request, programs, hosts }: Drover, host: string, cluster = host) {
  const credentials = async () => (await request('GET /v1/credentials/{name}', { path: { name: host } })).body;
  const nodes = async () => (await request('GET /v1/clusters/{name}', { path: { name: cluster } })).body.nodes;

  /** Gives the status with which each program on that server answers. */
  async function statuses({ env }, ca: string) {
    const { instanceId, roles } = (await nodes()).find((node) => node.roles.includes('consul-server'));
    const asked = Object.entries(APIS).filter(([program]) => roles.includes(`${program}-server`));
    const answers = asked.map(([program, { port, path, header, variable }]) => {
      const [from, url] = [{ instanceId }, new URL(`https://127.0.0.1:${port}/v1/${path}`)];
      const call = { method: 'GET', url, headers: { [header]: env[variable] }, body: '', ca, from };
      return programs.find(({ name }) => name === program).http(from, call);
    });
    return [...new Set((await Promise.all(answers)).map(({ status }) => status))];
  }

  return {
    credentials,
    /** Today's tokens work, and those of `earlier` do not. */
    async expectLockedOut(earlier) {
      const now = await credentials();
      const ca = now.files.CONSUL_CACERT.content;
      assert.deepEqual([await statuses(now, ca), await statuses(earlier, ca)], [[200], [403]], `Tokens on ${cluster}`);
    },
    /** Every node trusts one CA, which is not that of `earlier`. */
    async expectNewCa(earlier) {
      const ca = (await credentials()).files.CONSUL_CACERT.content;
      assert.ok(!ca.includes(earlier.files.CONSUL_CACERT.content), 'The old CA is still trusted');
      assert.equal(ca.match(/BEGIN CERTIFICATE/g).length, 1);
      for (const { name, instanceId } of await nodes())
        assert.ok(hosts.view(instanceId).readFile('/etc/consul.d/tls/ca.pem') === ca, `${name} trusts another CA`);
    },
  };
}
