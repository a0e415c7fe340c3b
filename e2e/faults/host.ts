import { tagValue } from '@drover/core';
import assert from 'node:assert/strict';
import { consulContents, nomadContents } from '../testing/contents.ts';
import { HOST, NAME } from './invariants.ts';
import type { Drover } from './rig/drover.ts';

const path = { name: HOST };
const PORTS = { consul: 8501, nomad: 4646 };

/** Calls the API of a simulated agent on an instance. The path is under /v1, and a body makes it a PUT. */
export function askerOf({ programs }: Drover, program: string, instanceId: string, { env, files }) {
  const [host, token] = [{ instanceId }, env.CONSUL_HTTP_TOKEN];
  const headers = { 'x-consul-token': token, 'x-nomad-token': env.NOMAD_TOKEN };
  return async (resource: string, content = '', method = content ? 'PUT' : 'GET') => {
    const url = new URL(`https://127.0.0.1:${PORTS[program]}/v1/${resource}`);
    const request = {
      method,
      url,
      headers,
      body: content,
      ca: files.CONSUL_CACERT.content,
      from: host,
    };
    const { status, body } = await programs.find(({ name }) => name === program).http(host, request);
    assert.ok(status === 200, `${program} answered ${resource} with ${status}: ${body}`);
    return JSON.parse(body);
  };
}

/** Stores the host's secrets as a user would, for a file that treats it as foreign. Returns their names. */
export async function shareSecrets({ request, parameters }: Drover, host: string): Promise<string[]> {
  const { files } = (await request('POST /v1/credentials/{name}/joining', { path: { name: host } })).body;
  return Object.values(files).map(({ name, content }) => {
    const parameter = `/${NAME}/${name.replace('-', '/').replace('-key', 'Key')}`;
    parameters.values.set(parameter, content);
    return parameter;
  });
}

/** The cluster that a kind joins. Once that has been deleted, it must be as it was. */
export async function startHost(drover: Drover, fields: object, outcomeOf) {
  const { request, network, parameters } = drover;
  async function mustWork(route: string, body?: object) {
    const failure = await outcomeOf(await request(route, { path, body }));
    assert.ok(!failure, `${route} of ${HOST} failed: ${JSON.stringify(failure)}`);
  }
  const server = { count: 1, roles: ['consul-server', 'nomad-server'], ...fields };
  await mustWork('PUT /v1/clusters/{name}', { name: HOST, groups: { server } });
  const shared = await shareSecrets(drover, HOST);
  const [{ instanceId }] = (await request('GET /v1/clusters/{name}', { path })).body.nodes;
  const credentials = (await request('GET /v1/credentials/{name}', { path })).body;

  const contents = async () => ({
    consul: await consulContents(askerOf(drover, 'consul', instanceId, credentials)),
    nomad: await nomadContents(askerOf(drover, 'nomad', instanceId, credentials)),
    rules: network.store
      .of('sg')
      .filter(({ Tags }) => tagValue(Tags, 'drover:cluster') === HOST)
      .map(({ IpPermissions }) => JSON.stringify(IpPermissions)),
  });
  const before = await contents();

  return {
    async remove() {
      assert.deepEqual(await contents(), before);
      for (const name of shared) parameters.values.delete(name);
      await mustWork('DELETE /v1/clusters/{name}');
    },
  };
}
