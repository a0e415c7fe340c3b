import assert from 'node:assert/strict';
import type { Drover } from './rig/drover.ts';

const TOKENS = '/v1/credentials/{name}/roles/{role}/tokens';
const PROGRAMS = {
  consul: ['CONSUL_HTTP_TOKEN', '8501/v1/acl/token/self'],
  nomad: ['NOMAD_TOKEN', '4646/v1/acl/token/self'],
  vault: ['VAULT_TOKEN', '8200/v1/auth/token/lookup-self'],
};

export const ALL = Object.keys(PROGRAMS);
export const ROLE = {
  nomad: 'node { policy = "read" }',
  consul: 'operator = "read"',
  vault: 'path "secret/*" { capabilities = ["read"] }',
};

/** Gets and tries the tokens of roles, in a cluster whose first node serves all three programs. */
export function rolesOf({ request, programs, executions }: Drover, name: string) {
  const get = async (route: string, more = {}) => (await request(`GET ${route}`, { path: { name, ...more } })).body;
  const askFor = (role: string, query = {}) => request(`POST ${TOKENS}`, { path: { name, role }, query });

  async function pickUp(role: string, id: string) {
    await executions.get(id)!.ended;
    const reply = await get(`${TOKENS}/{id}`, { role, id });
    assert.ok(reply.credentials, JSON.stringify(reply));
    return reply.credentials.env;
  }

  return {
    askFor,
    pickUp,
    issue: async (role: string, query = {}) => pickUp(role, (await askFor(role, query)).body.id),
    /** Lists the programs that accept these tokens. */
    async accepting(env) {
      const [{ instanceId }] = (await get('/v1/clusters/{name}')).nodes;
      const [from, ca] = [{ instanceId }, (await get('/v1/clusters/{name}/ca')).certificate];
      const found = [];
      for (const [program, [variable, path]] of Object.entries(PROGRAMS)) {
        const headers = { [`x-${program}-token`]: env[variable] };
        const call = { method: 'GET', url: new URL(`https://127.0.0.1:${path}`), headers, body: '', ca, from };
        const { status } = await programs.find((one) => one.name === program).http(from, call);
        assert.ok([200, 403].includes(status), `${program} answered ${status}`);
        if (status === 200) found.push(program);
      }
      return found;
    },
  };
}
