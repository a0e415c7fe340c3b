import { Route53 } from '@aws-sdk/client-route-53';
import { ElasticLoadBalancingV2 } from '@aws-sdk/client-elastic-load-balancing-v2';
import { expect } from 'vitest';
import { leftovers, ok } from './clusters.ts';
import type { Sandbox } from './sandbox.ts';

/** The stand-in for Rancher, as an operator on one of its servers sees it. */
export function rancherOn(sandbox: Sandbox, cluster: string, server: string) {
  const credentials = async () => (await sandbox.api('GET', `/v1/credentials/${cluster}`)).body;
  const kubectl = (...args: string[]) => ok(sandbox.exec(server, ['k3s', 'kubectl', ...args]));
  const list = async (kinds: string) => JSON.parse(await kubectl('get', kinds, '-A', '-o', 'json')).items;

  /** Verifies the certificate. The request goes through standard input, to keep it out of the process list. */
  async function call(path: string, { body, token }: { body?: object; token?: string } = {}) {
    const { env, files } = await credentials();
    await ok(sandbox.exec(server, 'cat >/run/ca.pem', { input: files.RANCHER_CACERT.content }));
    const options = {
      url: env.RANCHER_URL + path,
      header: `Authorization: Bearer ${token ?? env.RANCHER_TOKEN}`,
      ...(body && { json: JSON.stringify(body) }),
    };
    const input = Object.entries(options).map(([name, value]) => `${name} = ${JSON.stringify(value)}\n`);
    const curl = "curl -sS --cacert /run/ca.pem -K - -w '\\n%{http_code}'";
    const lines = (await ok(sandbox.exec(server, curl, { input: input.join('') }))).split('\n');
    return { status: Number(lines.pop()), body: JSON.parse(lines.join('\n') || '{}') };
  }

  return {
    credentials,
    kubectl,
    list,
    call,
    logIn: async (password: string) =>
      (await call('/v1-public/login', { body: { type: 'localProvider', username: 'admin', password } })).status,
    firstPassword: async () =>
      atob(
        await kubectl(
          'get',
          'secret/bootstrap-secret',
          '-n',
          'cattle-system',
          '-o',
          'jsonpath={.data.bootstrapPassword}',
        ),
      ),

    /** Rancher lists only the admin's tokens, among which no kubeconfig's may be. */
    async expectOnlyOwnTokens() {
      const { RANCHER_TOKEN } = (await credentials()).env;
      const listed = (await call('/v3/tokens')).body.data;
      expect(listed.map(({ description }) => description).sort()).toEqual(['Drover', "Drover's operators"]);
      expect(listed.find(({ id }) => id === RANCHER_TOKEN.split(':')[0]).description).toBe("Drover's operators");
    },

    /** What the real kubectl lists with the output of `drover kubeconfig`. */
    async nodesOf(downstream: string, owner = cluster) {
      const input = await ok(sandbox.drover(['kubeconfig', owner, downstream]));
      const script = 'cat >/run/kubeconfig; KUBECONFIG=/run/kubeconfig k3s kubectl get nodes -o json';
      return JSON.parse(await ok(sandbox.exec(server, script, { input }))).items;
    },

    /** What the stand-in on this server has logged of nodes that left. */
    departures: async () =>
      (await ok(sandbox.exec(server, 'journalctl -u k3s -o cat'))).match(/^Removed node .*/gm) ?? [],
  };
}

export async function expectNothingLeft(sandbox: Sandbox, cluster: string) {
  const elb = new ElasticLoadBalancingV2(sandbox.aws);
  expect(await leftovers(sandbox, cluster)).toEqual([]);
  expect((await new Route53(sandbox.aws).listHostedZonesByName({})).HostedZones).toEqual([]);
  expect((await elb.describeLoadBalancers({})).LoadBalancers).toEqual([]);
  expect((await elb.describeTargetGroups({})).TargetGroups).toEqual([]);
  expect(await sandbox.denials()).toEqual([]);
}
