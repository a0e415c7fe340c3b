import { describe, expect, test } from 'vitest';
import { secrets } from '../kit/testing/cluster.ts';
import { rancher } from './rancher.ts';
import { firstPassword } from './sign-in.ts';
import { CONTROL, fileWith, Killed, SERVER, WORKER, World } from './testing/world.ts';

const FILE = fileWith();
const DAY = 86_400_000;
const tokensIn = (world, clusterId?) =>
  [...world.server.tokens.values()].filter((one) => one.clusterId === clusterId).map(({ token }) => token);
const liveTokens = (world) => tokensIn(world);
const writes = (world) => world.sent.filter((action) => action.do === 'http' && action.method !== 'GET');
const failureOf = (work) =>
  work.then(
    () => undefined,
    (error) => error.failure,
  );

test('an apply ends with the admin password, one token, the server URL and a kubeconfig with a token of its own', async () => {
  const world = new World();
  const { env, kubeconfigs } = await world.apply(FILE);
  expect(world.server).toMatchObject({ password: env.RANCHER_PASSWORD, serverUrl: 'https://rancher.example.com' });
  expect(env.RANCHER_PASSWORD).not.toBe(firstPassword(secrets));
  expect(liveTokens(world)).toEqual([env.RANCHER_TOKEN]);
  expect(JSON.parse(kubeconfigs.demo)).toMatchObject({
    clusters: [
      {
        cluster: {
          server: 'https://rancher.example.com/k8s/clusters/c-m-demo',
          'certificate-authority-data': btoa('THE CA'),
        },
      },
    ],
    users: tokensIn(world, 'c-m-demo').map((token) => ({ user: { token } })),
  });

  world.sent = [];
  await world.apply(FILE);
  expect(writes(world)).toEqual([]);
  expect(world.sent.filter((action) => action.env)).toEqual([]);
});

test.each(['the same step', 'a new apply'])(
  'killed after each of its calls in turn, %s ends with one live token',
  async (how) => {
    const whole = new World();
    await rancher.bootstrap(whole.session(FILE));
    expect(whole.calls).toBeGreaterThan(30);
    for (let call = 1; call <= whole.calls; call++) {
      const world = new World();
      world.killAfter = call;
      const step = world.session(FILE);
      await expect(rancher.bootstrap(step)).rejects.toThrow(Killed);
      await rancher.bootstrap(how === 'the same step' ? step : world.session(FILE));

      const { env } = rancher.access.credentials(step, secrets, world.issued);
      expect({
        call,
        tokens: liveTokens(world),
        scoped: tokensIn(world, 'c-m-demo').length,
        users: world.server.users.size,
        bindings: world.server.bindings.length,
        password: world.server.password,
        machines: world.server.machines.size,
      }).toEqual({
        call,
        tokens: [env.RANCHER_TOKEN],
        scoped: 1,
        users: 1,
        bindings: 2,
        password: whole.server.password,
        machines: 2,
      });
      expect(env.RANCHER_PASSWORD).toBe(world.server.password);
    }
  },
);

test('no password or token is in an argument, a Helm value, a URL or the table, and every call verifies', async () => {
  const world = new World();
  const { env } = await world.apply(FILE);
  const charts = world.sent.filter(({ stdin }) => stdin?.includes('HelmChart')).map(({ stdin }) => stdin);
  expect(JSON.parse(charts[0]).items[0].spec).toMatchObject({ failurePolicy: 'abort', version: '2.15.2' });
  const open = JSON.stringify([
    world.sent.map(({ argv, url }) => [argv, url]),
    charts,
    world.readable,
    [...world.records],
  ]);
  for (const secret of [env.RANCHER_PASSWORD, firstPassword(secrets), ':secret-', 'join-demo'])
    expect(open).not.toContain(secret);
  expect(world.sent.filter((action) => action.do === 'http' && !action.caFile)).toEqual([]);
});

describe('the token', () => {
  test.each([
    ['has been revoked', (world) => world.server.tokens.clear(), {}],
    ['is past half of its life', (world) => (world.now = 46 * DAY), {}],
    ['has a new revision', () => undefined, { tokenRevision: 2 }],
  ])("is replaced when it %s, and the user's own stay", async (_, happen, settings) => {
    const world = new World();
    const before = await world.apply(FILE);
    happen(world);
    const theirs = world.server.issue({ description: 'CI' });
    const { env } = await world.apply(fileWith(settings));
    expect(env.RANCHER_TOKEN).not.toBe(before.env.RANCHER_TOKEN);
    expect(liveTokens(world)).toEqual([theirs.token, env.RANCHER_TOKEN]);
  });

  test('is kept by a renewal while it is young', async () => {
    const world = new World();
    const { env } = await world.apply(FILE);
    await rancher.rotation.renew(world.session(FILE));
    expect(liveTokens(world)).toEqual([env.RANCHER_TOKEN]);
  });

  test.each([
    ['release 0.1.0', undefined],
    ['this release', 0],
  ])("of %s goes in a rotation, with the password and the admin's other tokens", async (_, generation) => {
    const world = Object.assign(new World(), { generation });
    const before = await world.apply(FILE);
    world.server.issue({ description: 'mine to keep' });
    world.generation = 1;
    const session = world.session(FILE);
    await rancher.rotation.renew(session);
    const { env } = rancher.access.credentials(session, session.secrets, world.issued);
    const own = JSON.parse(world.issued['rancher/token']).token;
    expect(liveTokens(world)).toEqual([own, env.RANCHER_TOKEN]);
    expect(liveTokens(world)).not.toContain(before.env.RANCHER_TOKEN);
    expect(world.server.password).toBe(env.RANCHER_PASSWORD);
    expect(env.RANCHER_PASSWORD).not.toBe(before.env.RANCHER_PASSWORD);
  });

  test('can be regained through adminPassword after the password was changed by hand', async () => {
    const world = new World();
    await world.apply(FILE);
    world.server.tokens.clear();
    world.server.password = world.referenced['/admin'] = 'changed in the UI';
    expect((await failureOf(world.apply(FILE))).message).toContain('rancher.adminPassword');
    const { env } = await world.apply(fileWith({ adminPassword: { parameter: '/admin' } }));
    expect([env.RANCHER_PASSWORD, liveTokens(world)]).toEqual(['changed in the UI', [env.RANCHER_TOKEN]]);
  });
});

test('a short password fails before anything is installed, and is not shown', async () => {
  const world = new World();
  world.referenced['/admin'] = 'hunter2';
  const failure = await failureOf(world.apply(fileWith({ adminPassword: { parameter: '/admin' } })));
  expect([failure.code, world.sent]).toEqual(['SECRET_UNUSABLE', []]);
  expect(JSON.stringify(failure)).not.toContain('hunter2');
});

test('a new first server joins the others, and founds no second cluster', async () => {
  const world = new World();
  const file = fileWith({}, { server: { ...SERVER, count: 3 } });
  const configs = () =>
    world.sent
      .filter(({ path }) => path?.endsWith('config.yaml'))
      .map(({ content }) => JSON.parse(content).server ?? 'founds');
  await world.apply(file);
  expect(configs()).toEqual(['founds', 'https://10.0.0.1:6443', 'https://10.0.0.1:6443']);
  world.sent = [];
  world.withEtcd.delete('i-1');
  await world.apply(file);
  expect(configs()).toEqual(['https://10.0.0.2:6443']);
  world.sent = [];
  world.buried.add('i-1');
  await world.apply(file);
  expect(configs(), 'nor does one that was removed').toEqual(['https://10.0.0.2:6443']);
});

test("a join that hangs fails with the agent's log, though the conditions say ready", async () => {
  const world = new World();
  world.hanging.add('shop-worker-1');
  expect(await failureOf(world.apply(FILE))).toMatchObject({
    code: 'JOIN_TIMED_OUT',
    node: 'shop-worker-1',
    log: expect.stringContaining('journal of rancher-system-agent.service on shop-worker-1'),
  });
});

test('a node joins with its roles, labels and taints, under its EC2 name if AWS is in use', async () => {
  const world = new World();
  const worker = { ...WORKER, kubernetes: { cluster: 'demo', labels: { tier: 'batch' }, taints: ['a=b:NoSchedule'] } };
  await world.apply(fileWith({ clusterDefaults: { awsCloudProvider: true, config: { debug: 1 } } }, { worker }));
  const command = world.sent
    .find(({ env, node }) => env && node === 'shop-worker-1')
    .argv.slice(2)
    .join(' ');
  expect(command).toMatch(
    /^--worker --node-name ip-i-3.ec2.internal --internal-address 10.0.0.3 --label tier=batch .* --taint a=b:NoSchedule --ca-checksum \w{64}$/,
  );
  const { rkeConfig } = world.server.clusters.get('demo').spec;
  expect(rkeConfig.machineGlobalConfig).toEqual({
    cni: 'canal',
    debug: '1',
    'cloud-provider-name': 'external',
    'disable-cloud-controller': true,
  });
  expect(rkeConfig.additionalManifest).toContain('"bootstrap":true');
});

test('a changed setting updates the cluster, and keeps its version and what others have set', async () => {
  const world = new World();
  await world.apply(FILE);
  Object.assign(world.server.clusters.get('demo').spec, {
    kubernetesVersion: 'v1.35.6+rke2r1',
    enableNetworkPolicy: true,
  });
  await rancher.workloads.run(world.session(fileWith({ clusters: { demo: { etcdSnapshots: { retention: 9 } } } })));
  expect(world.server.clusters.get('demo').spec).toMatchObject({
    kubernetesVersion: 'v1.35.6+rke2r1',
    enableNetworkPolicy: true,
    rkeConfig: { etcd: { snapshotRetention: 9 } },
  });
});

test.each([
  ['v1.35.6+rke2r1', 'is older than v1.36.3+rke2r1'],
  ['v1.36.1+rke2r1', 'is older than v1.36.3+rke2r1'],
])('a cluster that got the default version is not taken back to %s', async (kubernetesVersion, reason) => {
  const world = new World();
  await world.apply(FILE);
  world.sent = [];
  const failure = await failureOf(world.apply(fileWith({ clusters: { demo: { kubernetesVersion } } })));
  expect(failure).toMatchObject({ code: 'KUBERNETES_VERSION_REFUSED', message: expect.stringContaining(reason) });
  expect(writes(world)).toEqual([]);
});

test('the finished job of the old chart does not pass for that of the new one', async () => {
  const world = new World();
  await world.apply(FILE);
  world.helmSleeps = true;
  const failure = await failureOf(world.apply(fileWith({ values: { debug: true } })));
  expect(failure.message).toContain('Helm has not finished');
});

test('the old file takes back the settings with which a cluster did not get ready, ahead of the health gate', async () => {
  const world = new World();
  await world.apply(FILE);
  await rancher.bootstrap(world.session(fileWith({ clusters: { demo: { config: { debug: true } } } })));
  await rancher.awaitHealthy(world.session(FILE));
  expect(world.server.clusters.get('demo').spec.rkeConfig.machineGlobalConfig).toEqual({ cni: 'canal' });
});

test('a diagnosis finds a revoked token, and changes nothing', async () => {
  const world = new World();
  await world.apply(FILE);
  world.server.tokens.clear();
  world.sent = [];
  const failure = await failureOf(rancher.awaitHealthy({ ...world.session(FILE), readOnly: true }));
  expect([failure.message, writes(world)]).toEqual([expect.stringContaining('401'), []]);
});

describe('an existing Rancher', () => {
  const file = {
    rancher: { url: 'https://rancher.corp.example/', token: { parameter: '/token' }, clusters: { demo: {} } },
    groups: { worker: WORKER, control: CONTROL },
  };
  function existing() {
    const world = new World();
    Object.assign(world.server, { password: 'theirs', serverUrl: 'https://rancher.corp.example' });
    world.referenced['/token'] = world.server.issue({ description: 'Drover' }).token;
    return world;
  }

  test('is called from the control plane, hands out a scoped token only, and is left as it was found', async () => {
    const world = existing();
    const credentials = await world.apply(file);
    const theirs = world.referenced['/token'];
    expect(
      new Set(world.sent.filter((action) => JSON.stringify(action).includes(theirs)).map(({ node }) => node)),
    ).toEqual(new Set(['shop-control-1']));
    expect(JSON.stringify(credentials)).not.toContain(theirs);
    const { token } = JSON.parse(credentials.kubeconfigs.demo).users[0].user;
    expect(world.server.tokens.get(token.split(':')[0]).clusterId).toBe('c-m-demo');

    await rancher.workloads.stop(world.session(file));
    expect([world.server.clusters.size, liveTokens(world), world.server.password]).toEqual([0, [theirs], 'theirs']);
    expect([tokensIn(world, 'c-m-demo'), world.server.users.size]).toEqual([[], 0]);
  });

  test("keeps another's cluster of the same name, on apply and on delete", async () => {
    const world = existing();
    world.server.clusters.set('demo', { metadata: { name: 'demo' }, spec: {} });
    expect((await failureOf(world.apply(file))).code).toBe('NAME_TAKEN');
    await rancher.workloads.stop(world.session(file));
    expect(writes(world)).toEqual([]);
  });

  test("says that a standard user's token will not do, at plan and before it changes anything", async () => {
    const world = existing();
    world.referenced['/token'] = world.server.issue({ userId: 'u-standard' }).token;
    expect(rancher.workloads.plan(undefined, world.session(file).spec)[0].reason).toContain('administrator');
    const { code, hint } = await failureOf(world.apply(file));
    expect([code, hint, writes(world)]).toEqual(['RANCHER_REFUSED', expect.stringContaining('administrator'), []]);
  });

  test('that takes no local login gets its cluster, and gives no kubeconfig', async () => {
    const world = existing();
    world.server.hidesLocalLogin = true;
    expect((await world.apply(file)).kubeconfigs).toEqual({});
    expect([world.server.machines.size, world.server.users.size]).toEqual([2, 0]);
  });

  test('that refuses the token fails the apply at once', async () => {
    const world = existing();
    world.server.tokens.clear();
    expect(await failureOf(world.apply(file))).toMatchObject({
      code: 'RANCHER_REFUSED',
      hint: expect.stringContaining('rancher.token'),
    });
  });
});
