import { SecretsManager } from '@aws-sdk/client-secrets-manager';
import { SSM } from '@aws-sdk/client-ssm';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { applyThroughApi, ended, eventually, leaks, leftovers, ok, remove } from './testing/clusters.ts';
import { expectNothingLeft, rancherOn } from './testing/rancher.ts';
import { startSandbox, type Sandbox } from './testing/sandbox.ts';
import { destroy, succeeded } from './testing/upkeep.ts';

const ALL_ROLES = ['k8s-etcd', 'k8s-control-plane', 'k8s-worker'];

let sandbox: Sandbox;
beforeAll(async () => void (sandbox = await startSandbox({ hosts: 'containers' })));
afterAll(() => sandbox?.stop());

const pool = (cluster, roles, count = 1) => ({ count, roles, kubernetes: { cluster } });
const put = async (body) => (await sandbox.api('PUT', `/v1/clusters/${body.name}`, { body })).body;

describe('three servers and two downstream clusters', () => {
  const servers = [1, 2, 3].map((index) => `trio-rancher-${index}`);
  const trio = (controlNodes) => ({
    version: 1,
    name: 'trio',
    network: { vpc: 'default' },
    rancher: { hostname: 'trio.example.com', clusters: { edge: { distribution: 'k3s' }, main: { cni: 'calico' } } },
    groups: {
      rancher: { count: 3, roles: ['rancher-server'] },
      edge: pool('edge', ALL_ROLES),
      control: pool('main', ['k8s-etcd', 'k8s-control-plane'], controlNodes),
      worker: pool('main', ['k8s-worker']),
    },
  });
  const namesIn = async (downstream) =>
    (await rancherOn(sandbox, 'trio', servers[2]!).nodesOf(downstream)).map(({ metadata }) => metadata.name).sort();
  beforeAll(() => applyThroughApi(sandbox, trio(3)));

  test('share one Rancher, in which both clusters have their nodes', async () => {
    for (const server of servers) await rancherOn(sandbox, 'trio', server).expectOnlyOwnTokens();
    const rancher = rancherOn(sandbox, 'trio', servers[1]!);
    expect((await rancher.list('nodes')).map(({ metadata }) => metadata.name)).toEqual(servers);
    expect(await rancher.logIn((await rancher.credentials()).env.RANCHER_PASSWORD)).toBe(201);
    expect(await rancher.logIn(await rancher.firstPassword())).toBe(401);
    expect(await namesIn('edge')).toEqual(['trio-edge-1']);
    const coredns = (await rancher.list('deployments')).find(({ metadata }) => metadata.name === 'coredns');
    expect(coredns.spec.replicas).toBe(3);
    expect(await namesIn('main')).toEqual(['trio-control-1', 'trio-control-2', 'trio-control-3', 'trio-worker-1']);
  });

  test('etcd members leave Rancher one at a time, before their instances end', async () => {
    await applyThroughApi(sandbox, trio(1), '?allowReplace=true&allowDowntime=true');
    const departures = await Promise.all(servers.map((server) => rancherOn(sandbox, 'trio', server).departures()));
    expect(departures.flat().sort()).toEqual(
      [2, 3].map((index) => `Removed node trio-control-${index} in good order, etcd members leaving: 1`),
    );
    expect(await namesIn('main')).toEqual(['trio-control-1', 'trio-worker-1']);
  });

  test('a restore brings Rancher back as it was, after the loss of every server and disk', async () => {
    const rancher = rancherOn(sandbox, 'trio', servers[2]!);
    const post = async (what) => succeeded(sandbox, (await sandbox.api('POST', `/v1/clusters/trio/${what}`)).body);
    const newToken = async () => (await rancher.call('/v3/tokens', { body: { description: 'CI' } })).body.token;
    const [kept, machines] = [await newToken(), await rancher.list('machines')];
    await post('backups');
    const undone = await newToken();
    await destroy(sandbox, 'trio', servers);
    await post('restore');

    const statusWith = async (token) => (await rancher.call('/v3/tokens', { token })).status;
    expect([await statusWith(kept), await statusWith(undone)]).toEqual([200, 401]);
    const uids = (objects) => objects.map(({ metadata }) => metadata.uid);
    expect(uids(await rancher.list('machines'))).toEqual(uids(machines));
    expect((await rancher.list('nodes')).map(({ metadata }) => metadata.name)).toEqual(servers);
    expect(await namesIn('edge')).toEqual(['trio-edge-1']);
  });

  test('the last of three servers is recovered with a token that no backup has', async () => {
    const rancher = rancherOn(sandbox, 'trio', servers[2]!);
    const { token } = (await rancher.call('/v3/tokens', { body: { description: 'late' } })).body;
    // Ended at once, etcd has this last write in its database, but not yet as committed in its log.
    await Promise.all(servers.map((server) => ok(sandbox.exec(server, 'sleep 0.5; systemctl stop k3s'))));
    await destroy(sandbox, 'trio', servers.slice(0, 2));
    await ok(sandbox.drover(['recover', 'trio', '--yes', '--delete-volumes']));
    const newcomer = rancherOn(sandbox, 'trio', servers[0]!);
    expect((await newcomer.call('/v3/tokens', { token })).status).toBe(200);
    for (const server of servers) {
      const tokens = await rancherOn(sandbox, 'trio', server).list('tokens.management.cattle.io');
      expect(tokens.map(({ description }) => description)).toContain('late');
    }
    expect((await newcomer.list('nodes')).map(({ metadata }) => metadata.name)).toEqual(servers);
    expect(await namesIn('edge')).toEqual(['trio-edge-1']);
  });

  test('delete leaves nothing though Rancher is down', async () => {
    await Promise.all(servers.map((server) => ok(sandbox.exec(server, 'systemctl stop k3s'))));
    await remove(sandbox, 'trio', '--delete-volumes');
    await expectNothingLeft(sandbox, 'trio');
  });
});

describe('a lone server', () => {
  const SERVER = 'solo-rancher-1';
  const PASSWORD = `a "chosen" pass'word $HOME`;
  const solo = (timeoutMinutes) => ({
    version: 1,
    name: 'solo',
    network: { vpc: 'default', allowedInboundCidrs: ['172.31.0.0/16'] },
    rancher: { hostname: 'solo.example.com', adminPassword: { secret: 'admin' }, timeoutMinutes },
    groups: { rancher: { roles: ['rancher-server'] } },
  });
  const allowing = (Value) => [{ Key: 'drover:allow', Value }];
  let rancher: ReturnType<typeof rancherOn>;
  beforeAll(async () => {
    rancher = rancherOn(sandbox, 'solo', SERVER);
    await new SecretsManager(sandbox.aws).createSecret({
      Name: 'admin',
      SecretString: PASSWORD,
      Tags: allowing('solo'),
    });
  });

  /** Applies, and kills the operation after that many calls to Rancher. Returns the last call, if it came to that. */
  async function killAfter(calls: number) {
    const operation = await put(solo(10 + calls));
    await eventually(() => sandbox.exec(SERVER, `echo ${calls} >/run/rancher-trap`));
    const sprung = async () => (await sandbox.exec(SERVER, 'cat /run/rancher-trap.sprung')).stdout;
    const runs = async () =>
      (await sandbox.api('GET', `/v1/clusters/solo/operations/${operation.id}`)).body.state === 'running';
    await vi.waitUntil(async () => (await sprung()) || !(await runs()), { timeout: 200_000, interval: 250 });
    const last = await sprung();
    if (last) {
      await sandbox.api('POST', '/v1/clusters/solo/cancel?now=true');
      await sandbox.interruptLambdas();
    }
    expect((await ended(sandbox, operation)).state).toBe(last ? 'failed' : 'succeeded');
    await ok(sandbox.exec(SERVER, 'rm -f /run/rancher-trap*'));
    return last;
  }

  test(
    'finishes a bootstrap that was killed after any of its calls, with one token',
    { timeout: 900_000 },
    async () => {
      const killedAt = [await killAfter(1)];
      const [admin] = await rancher.list('users');
      const first = await rancher.firstPassword();
      const patch = (object, change) => rancher.kubectl('patch', object, '--type=merge', '-p', JSON.stringify(change));

      for (let calls = 1; killedAt.at(-1); killedAt.push(await killAfter(++calls))) {
        await applyThroughApi(sandbox, solo(10 + calls));
        await rancher.expectOnlyOwnTokens();
        expect([await rancher.logIn(PASSWORD), await rancher.logIn(first)], killedAt.at(-1)).toEqual([201, 401]);
        expect((await rancher.call('/v3/settings/server-url')).body.value).toBe('https://solo.example.com');
        // Back to a Rancher that has only just been installed.
        await patch(`user/${admin.metadata.name}`, { password: admin.password });
        await patch('setting/server-url', { value: '' });
        await rancher.kubectl('delete', 'tokens', '--all');
      }
      for (const call of [
        'POST /v1-public/login',
        'POST /v3/tokens',
        'DELETE /v3/tokens/',
        'PUT /v3/settings',
        'POST /v3/users/',
      ])
        expect(killedAt.join()).toContain(call);
    },
  );

  describe('as the existing Rancher of another file', () => {
    let guest;
    let token;
    beforeAll(async () => {
      await applyThroughApi(sandbox, solo(30));
      token = (await rancher.call('/v3/tokens', { body: { description: 'guest' } })).body.token;
      await new SSM(sandbox.aws).putParameter({
        Name: '/guest',
        Type: 'SecureString',
        Value: token,
        Tags: allowing('guest'),
      });
      const { env, files } = await rancher.credentials();
      const existing = { url: env.RANCHER_URL, ca: files.RANCHER_CACERT.content, token: { parameter: '/guest' } };
      guest = (groups = {}, more = {}) => ({
        version: 1,
        name: 'guest',
        network: { vpc: 'default' },
        rancher: { ...existing, clusters: { app: {} }, ...more },
        groups: { main: pool('app', ALL_ROLES), ...groups },
      });
      await applyThroughApi(sandbox, guest());
    });

    test('gives a kubeconfig that does not hold the token', async () => {
      expect(await rancher.nodesOf('app', 'guest')).toMatchObject([{ metadata: { name: 'guest-main-1' } }]);
      expect(await ok(sandbox.drover(['kubeconfig', 'guest', 'app']))).not.toContain(token);
      expect(await leaks(sandbox, [token.split(':')[1], PASSWORD])).toEqual([]);
    });

    test("fails a join that hangs at the deadline, with the agent's log", async () => {
      const cloudInit = { runcmd: ['systemd-run python3 -m http.server 10250 --directory /var/empty'] };
      const stuck = { ...pool('app', ['k8s-worker']), cloudInit };
      const { failure } = await ended(sandbox, await put(guest({ stuck }, { timeoutMinutes: 1 })));
      expect(failure).toMatchObject({ node: 'guest-stuck-1', log: expect.stringContaining('EADDRINUSE') });
    });

    test('delete leaves nothing in Rancher or in AWS', async () => {
      await remove(sandbox, 'guest');
      expect(await rancher.list('clusters,machines')).toEqual([]);
      expect((await rancher.list('tokens')).filter(({ clusterName }) => clusterName)).toEqual([]);
      expect(await rancher.list('users')).toMatchObject([{ username: 'admin' }]);
      expect(await leftovers(sandbox, 'guest')).toEqual([]);
      await remove(sandbox, 'solo');
      await expectNothingLeft(sandbox, 'solo');
    });
  });
});
