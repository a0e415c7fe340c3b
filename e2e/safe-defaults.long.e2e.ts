import { EC2 } from '@aws-sdk/client-ec2';
import { IAM } from '@aws-sdk/client-iam';
import { fromTemporaryCredentials } from '@aws-sdk/credential-providers';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { apply, eventually, fileOf, leaks, ok, statusOf } from './testing/clusters.ts';
import { busyboxJob, csiVolumes, journalJob, nomadOperator } from './testing/nomad.ts';
import { RELEASES } from './testing/releases.ts';
import { startSandbox, type Sandbox } from './testing/sandbox.ts';
import { startOnRelease } from './testing/upgrade.ts';

// Nomad, Consul and Docker are real here. The EBS driver, the metadata service and AWS are the sandbox's stand-ins.
const [CLIENT, SPARE] = ['safe-client-1', 'safe-spare-1'];

const clusterFile = () => ({
  version: 1,
  name: 'safe',
  backups: { every: 'never' },
  nomad: {
    namespaces: { billing: {} },
    csi: { ebs: { datacenters: ['dc1'], volumes: { orders: { size: 1 }, idle: { size: 1 } } } },
  },
  groups: {
    server: { count: 1, roles: ['consul-server', 'nomad-server', 'nomad-client'], datacenter: 'core' },
    client: { count: 1, roles: ['nomad-client'] },
  },
});

/** An unprivileged job, as root on the host network, that prints all the credentials which it is given. */
const TENANT = `job "tenant" {
  datacenters = ["dc1"]
  group "main" {
    task "main" {
      driver = "docker"
      consul {}
      identity {
        env = true
      }
      config {
        image        = "public.ecr.aws/ebs-csi-driver/aws-ebs-csi-driver:v1.64.0"
        network_mode = "host"
        entrypoint   = ["node", "-e", <<-JS
          const { CONSUL_TOKEN, NOMAD_TOKEN } = process.env;
          const facts = net.connect(String.fromCharCode(0) + 'drover-sandbox-instance');
          require('stream/consumers').text(facts).then((text) =>
            console.log(JSON.stringify({ ...util.parseEnv(text), CONSUL_TOKEN, NOMAD_TOKEN })));
          setInterval(() => {}, 1e6);
        JS
        ]
      }
    }
  }
}`;

const privilegedJob = (id: string) =>
  busyboxJob(id, 'true', { job: 'type = "batch"\ndatacenters = ["core"]', group: 'reschedule {\nattempts = 0\n}' })
    .replace(/update \{[^}]*\}/, '')
    .replace('network_mode', 'privileged = true\nnetwork_mode');

const usersVolume = (id: string, parameters: string) => `id = "${id}"
name = "${id}"
type = "csi"
plugin_id = "aws-ebs"
capacity_min = "1GiB"
capability {
  access_mode     = "single-node-writer"
  attachment_mode = "file-system"
}
parameters {
  ${parameters}
}`;

const outcome = (call: Promise<unknown>) =>
  call.then(
    () => 'allowed',
    ({ name }) => name.replace('DryRunOperation', 'allowed').replace(/UnauthorizedOperation|AccessDenied/, 'denied'),
  );

describe.each(['today', ...RELEASES])('a cluster made by %s', (madeBy) => {
  const spec = clusterFile();
  let sandbox: Sandbox;
  let nomad: Awaited<ReturnType<typeof nomadOperator>>;
  let tenant: Record<string, string>;
  let volumes: Record<string, string>;

  const tenantsKeys = () => ({ accessKeyId: tenant.AWS_ACCESS_KEY_ID, secretAccessKey: tenant.AWS_SECRET_ACCESS_KEY });
  const journal = async () =>
    eventually(async () => nomad.run(`curl -fsS -m 5 ${(await nomad.serviceOf('journal')).url}`), 60);
  const consul = (token: string, path: string) =>
    `curl -sS -o /dev/null -w '%{http_code}' --cacert $CONSUL_CACERT -H "X-Consul-Token: ${token}" $CONSUL_HTTP_ADDR/v1/kv/${path}`;
  const tenantReads = (key: string) => ok(nomad.run(consul(tenant.CONSUL_TOKEN, key)));

  function tenantTries() {
    const ec2 = new EC2({ ...sandbox.aws, credentials: tenantsKeys() });
    const calls = [
      ec2.detachVolume({ VolumeId: volumes.orders, DryRun: true }),
      ec2.deleteVolume({ VolumeId: volumes.idle, DryRun: true }),
      ec2.modifyVolume({ VolumeId: volumes.idle, Size: 2, DryRun: true }),
    ];
    return Promise.all(calls.map(outcome));
  }

  async function controllersRole() {
    const [{ Path }] = await nomad.get('/v1/vars?prefix=drover/csi');
    return { Path, ...(await nomad.get(`/v1/var/${Path}`)).Items };
  }

  async function assumeWith(ExternalId?: string) {
    const params = { RoleArn: (await controllersRole()).role_arn, ExternalId };
    const { endpoint, region } = sandbox.aws;
    return outcome(
      fromTemporaryCredentials({ masterCredentials: tenantsKeys(), params, clientConfig: { endpoint, region } })(),
    );
  }

  async function runPrivilegedOnServer(id: string) {
    await nomad.submit(privilegedJob(id));
    const allocation = async () => (await nomad.get(`/v1/job/${id}/allocations`))[0];
    await eventually(() => nomad.run(`nomad job allocs ${id} | grep -E 'complete|failed'`), 90);
    return JSON.stringify((await allocation()).TaskStates).includes('privileged mode is disabled')
      ? 'refused'
      : (await allocation()).ClientStatus;
  }

  beforeAll(async () => {
    const user = madeBy === 'today' ? undefined : await startOnRelease(madeBy, 'containers');
    sandbox = user?.sandbox ?? (await startSandbox({ hosts: 'containers' }));
    const file = fileOf(sandbox, spec);
    await (user ? user.oldCli('apply', file, '--yes') : apply(sandbox, file));
    nomad = await nomadOperator(sandbox, 'safe');
    volumes = Object.fromEntries((await statusOf(sandbox, 'safe')).volumes.map((one) => [one.name, one.volumeId]));
    for (const key of ['billing/card', 'app/port'])
      await ok(nomad.run(`${consul('$CONSUL_HTTP_TOKEN', key)} -X PUT -d 1`));
    await nomad.submit(journalJob('journal', 'orders'));
    await nomad.submit(TENANT);
    tenant = JSON.parse(await eventually(() => nomad.run('nomad alloc logs -job tenant | grep AWS'), 90));
    await eventually(() => nomad.on(CLIENT, 'docker ps -q -f ancestor=busybox:1.37 | grep .'), 90);
    if (!user) return;

    // These show that each check below can fail.
    expect(await tenantTries()).toEqual(['allowed', 'allowed', 'allowed']);
    expect(await tenantReads('billing/card')).toBe('200');
    expect(await runPrivilegedOnServer('before')).toBe('complete');

    const state = async () => [
      await user.machinesOf('safe'),
      await ok(nomad.on(CLIENT, 'docker ps -q -f ancestor=busybox:1.37')),
    ];
    const before = await state();
    await user.upgrade();
    expect((await user.newCli('plan', file)).changes).toEqual([]);
    await user.expectHealthy(['safe'], ['safe']);
    expect(await tenantTries()).toEqual(['denied', 'denied', 'denied']);
    await user.newCli('apply', file, '--yes', '--update-nodes', '--allow-downtime');
    expect(await state()).toEqual(before);
  });
  afterAll(() => sandbox?.stop());

  test("an unprivileged job on the host network can use neither a volume nor the controller's role", async () => {
    expect(await tenantTries()).toEqual(['denied', 'denied', 'denied']);

    const { Path, external_id } = await controllersRole();
    expect(await Promise.all([undefined, 'wrong', external_id].map(assumeWith))).toEqual([
      'denied',
      'denied',
      'allowed',
    ]);
    const read = await nomad.run(`NOMAD_TOKEN=${tenant.NOMAD_TOKEN} nomad var get ${Path}`);
    expect(read.stderr).toContain('Permission denied');
    expect(await leaks(sandbox, [external_id])).toEqual([]);
    expect(await journal()).toBe(`${CLIENT}\n`);
  });

  test("a job in the default namespace reads its own keys, and not billing's", async () => {
    await expect.poll(() => tenantReads('billing/card'), { timeout: 40_000, interval: 1000 }).toBe('403');
    expect(await tenantReads('app/port')).toBe('200');
  });

  test('a server that is a client outside the datacenters has neither privileged containers nor a way to the role', async () => {
    expect(await runPrivilegedOnServer('after')).toBe('refused');
    const iam = new IAM(sandbox.aws);
    for (const { RoleName } of (await iam.listRoles({})).Roles!.filter(({ RoleName }) =>
      RoleName!.includes('safe-server'),
    ))
      expect((await iam.listRolePolicies({ RoleName })).PolicyNames).toEqual([]);
  });

  test("the plugin makes only encrypted volumes, and deletes a user's but none that the file retains", async () => {
    nomad.showLogsOnFailure(CLIENT);
    const create = (id: string, parameters: string) => nomad.run('nomad volume create -', usersVolume(id, parameters));
    await eventually(() => create('sealed', 'encrypted = "true"'), 60);
    expect((await create('plain', 'type = "gp3"')).stderr).toContain('UnauthorizedOperation');
    expect((await csiVolumes(sandbox)).map(({ Encrypted }) => Encrypted)).toEqual([true, true, true]);

    await ok(nomad.run('nomad volume delete sealed'));
    expect((await nomad.run('nomad volume delete idle')).stderr).toContain('UnauthorizedOperation');
    const left = async () => (await csiVolumes(sandbox)).map(({ VolumeId }) => VolumeId).sort();
    await expect.poll(left).toEqual(Object.values(volumes).sort());
  });

  test('the controller detaches and attaches the volume, with its data', async () => {
    nomad.showLogsOnFailure(CLIENT);
    await nomad.release('journal', 'orders');
    expect((await csiVolumes(sandbox)).map(({ State }) => State)).toEqual(['available', 'available']);
    await nomad.submit(journalJob('journal', 'orders'));
    await expect.poll(journal, { timeout: 60_000 }).toBe(`${CLIENT}\n${CLIENT}\n`);
  });

  test('a new client registers in its own pool and in no other, and an apply brings it back once forgotten', async () => {
    nomad.showLogsOnFailure(SPARE);
    const spare = async () => (await nomad.get('/v1/nodes')).find(({ Name }) => Name === SPARE);
    spec.groups.spare = { count: 1, roles: ['nomad-client'], datacenter: 'far', nodePool: 'batch', repair: 'manual' };
    await apply(sandbox, fileOf(sandbox, spec));
    const { ID, ...registered } = await spare();
    expect(registered).toMatchObject({ Status: 'ready', NodePool: 'batch' });

    const otherPool = '/etc/nomad.d/zz.hcl';
    await ok(nomad.on(SPARE, 'systemctl stop nomad; rm /var/lib/nomad/client/{state.db,intro_token.jwt}'));
    await ok(nomad.run(`nomad operator api -X POST /v1/node/${ID}/purge </dev/null`));
    await ok(nomad.on(SPARE, `echo 'client { node_pool = "default" }' >${otherPool}; systemctl start nomad`));
    await eventually(() => nomad.on(SPARE, 'journalctl -u nomad | grep "error registering.*Permission denied"'), 60);
    expect(await spare()).toBeUndefined();

    await ok(nomad.on(SPARE, `rm ${otherPool}`));
    await ok(nomad.on(SPARE, 'systemctl restart nomad'));
    spec.nomad.drainTimeout = 60;
    await apply(sandbox, fileOf(sandbox, spec));
    expect(await spare()).toMatchObject({ ID, Status: 'ready', NodePool: 'batch' });
  });

  test("a rotation revokes the controller's external id, and the controller goes on with the next", async () => {
    const { external_id } = await controllersRole();
    await ok(sandbox.drover(['rotate', 'safe', '--yes', '--allow-downtime']));
    nomad = await nomadOperator(sandbox, 'safe');
    expect(await assumeWith(external_id)).toBe('denied');
    expect(await assumeWith((await controllersRole()).external_id)).toBe('allowed');
    const given = `grep -l ${(await controllersRole()).external_id} /var/lib/nomad/alloc/*/plugin/secrets/aws-config`;
    await eventually(() => nomad.on(CLIENT, given), 60);
    await eventually(() => nomad.run('nomad volume create -', usersVolume('later', 'encrypted = "true"')), 60);
  });
});
