import { CloudWatchLogs } from '@aws-sdk/client-cloudwatch-logs';
import { SSM } from '@aws-sdk/client-ssm';
import { ECR_HOST, PRIVATE_REGISTRY } from '@drover/sandbox/mirror/registry';
import { spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFailed, onTestFinished, test } from 'vitest';
import { asOperator, eventually, example, fileOf, leaks, ok, planOf, viewOf } from './testing/clusters.ts';
import { busyboxJob } from './testing/nomad.ts';
import { prometheusOnHosts } from './testing/prometheus.ts';
import { RELEASES } from './testing/releases.ts';
import { ROOT } from './testing/run.ts';
import { startOnRelease, type Upgrade } from './testing/upgrade.ts';

const [SERVER, CLIENT, MONITOR, OUTSIDER] = ['server', 'client', 'monitor', 'outsider'].map((name) => `shop-${name}-1`);
const FILES = '/etc/drover/metrics';
const SOON = { timeout: 90_000, interval: 1000 };

const PLAIN = {
  version: 1,
  name: 'shop',
  groups: {
    server: { count: 1, roles: ['consul-server', 'nomad-server', 'vault-server'] },
    client: { count: 1, roles: ['nomad-client'] },
    monitor: { count: 1 },
    outsider: { count: 1 },
  },
};

const jobFrom = (id: string, image: string, more = {}) => ({
  content: busyboxJob(id, 'exec sleep 9999', more).replace('"busybox:1.37"', `"${image}"\nforce_pull = true`),
});
const IMAGES = { private: `${PRIVATE_REGISTRY.host}/team/busybox:1.37`, ecr: `${ECR_HOST}/team/busybox:1.37` };

const OBSERVED = {
  ...PLAIN,
  metrics: { groups: ['monitor', 'client'] },
  logs: { keepDays: 7 },
  nomad: {
    ecr: true,
    registries: {
      [PRIVATE_REGISTRY.host]: { username: PRIVATE_REGISTRY.username, password: { parameter: '/shop/pull' } },
    },
    jobs: [
      ...Object.entries(IMAGES).map(([id, image]) => jobFrom(id, image)),
      jobFrom('public', 'busybox:1.37', {
        group: 'volume "scraper" {\n type = "host"\n source = "drover-metrics"\n read_only = true\n}',
        task: `volume_mount {\n volume = "scraper"\n destination = "${FILES}"\n}`,
      }),
    ],
  },
};

describe.each(RELEASES)('a cluster of release %s, on container hosts', (release) => {
  let user: Upgrade;
  let on: Awaited<ReturnType<typeof asOperator>>;
  let machines;
  let addresses: Record<string, string>;
  let prometheus: string;
  let logs: CloudWatchLogs;

  const apply = (spec) => user.newCli('apply', fileOf(user.sandbox, spec), '--yes', '--allow-downtime');
  const endpoints = () => [
    ...[SERVER, CLIENT].flatMap((node) => [
      `https://${addresses[node]}:8501/v1/agent/metrics`,
      `https://${addresses[node]}:4646/v1/metrics`,
    ]),
    `https://${addresses[SERVER]}:8202/v1/sys/metrics`,
  ];
  /** The status of each endpoint for a node, where 000 stands for no connection. */
  const statusesFrom = async (node: string, flags = '-k', urls = endpoints()) => {
    const curls = urls.map((url) => `curl -s -m 2 ${flags} -o /dev/null -w '%{http_code} ' '${url}?format=prometheus'`);
    return (await user.sandbox.exec(node, curls.join('; '))).stdout.trim();
  };
  const logGroup = (name: string) => `/drover/${user.sandbox.settings.stack}/clusters/shop/${name}`;
  const shipped = async (name: string, logStreamName: string) =>
    (await logs.getLogEvents({ logGroupName: logGroup(name), logStreamName }).catch(() => ({ events: [] })))
      .events!.map(({ message }) => message)
      .join('\n');

  function showLogsOnFailure() {
    const journal =
      'journalctl -n 25 -o cat -u nomad; journalctl -n 15 -o cat -u "amazon-cloudwatch*" -u vault -u prometheus';
    onTestFailed(async () => {
      for (const node of [SERVER, CLIENT, MONITOR]) console.log(node, (await user.sandbox.exec(node, journal)).stdout);
      console.log(await user.sandbox.denials());
    });
  }

  beforeAll(async () => {
    [user, prometheus] = await Promise.all([startOnRelease(release, 'containers'), prometheusOnHosts()]);
    await user.oldCli('apply', fileOf(user.sandbox, PLAIN), '--yes');
    on = await asOperator(user.sandbox, 'shop');
    machines = await user.machinesOf('shop');
    addresses = Object.fromEntries((await viewOf(user.sandbox, 'shop')).nodes.map((one) => [one.name, one.privateIp]));
    logs = new CloudWatchLogs(user.sandbox.aws);
    const Tags = [{ Key: 'drover:allow', Value: 'shop' }];
    const parameter = { Name: '/shop/pull', Value: PRIVATE_REGISTRY.password, Type: 'SecureString', Tags } as const;
    await new SSM(user.sandbox.aws).putParameter(parameter);
    await user.upgrade();
  });
  afterAll(() => user?.sandbox.stop());

  test('gains the logins in place, and runs jobs from registries that refuse others, and a public one', async () => {
    showLogsOnFailure();
    for (const image of Object.values(IMAGES))
      expect((await on(CLIENT, `docker pull ${image}`)).stderr).toMatch(/no basic auth credentials/);
    await apply(OBSERVED);
    expect(await user.machinesOf('shop')).toEqual(machines);
    expect(await planOf(user.sandbox, OBSERVED)).toEqual([]);
    expect(await ok(on(CLIENT, 'docker ps --quiet | wc -l; docker images --format {{.Repository}} | sort'))).toBe(
      `3\n${ECR_HOST}/team/busybox\nbusybox\n${PRIVATE_REGISTRY.host}/team/busybox\n`,
    );
    const login = Buffer.from(`${PRIVATE_REGISTRY.username}:${PRIVATE_REGISTRY.password}`).toString('base64');
    expect(await leaks(user.sandbox, [PRIVATE_REGISTRY.password, login])).toEqual([]);
  });

  test('Prometheus scrapes every agent from a named group, and a host outside cannot', async () => {
    showLogsOnFailure();
    const input = `global: { scrape_interval: 2s }\n${readFileSync(example('files/prometheus.yml'), 'utf8')}`;
    const flags =
      '--config.file=/etc/prometheus.yml --storage.tsdb.path=/var/tmp/data --web.listen-address=127.0.0.1:9090';
    await ok(
      on(MONITOR, `cat >/etc/prometheus.yml; systemd-run -u prometheus --uid=nobody ${prometheus} ${flags}`, input),
    );
    const query = async (expression: string) => {
      const curl = ['curl', '-fsS', '127.0.0.1:9090/api/v1/query', '--data-urlencode', `query=${expression}`];
      const { data } = JSON.parse(await eventually(() => user.sandbox.exec(MONITOR, curl), 30));
      return data.result.map(({ metric }) => `${metric.job} ${metric.instance}`).sort();
    };
    const agents = [`consul ${CLIENT}`, `consul ${SERVER}`, `nomad ${CLIENT}`, `nomad ${SERVER}`, `vault ${SERVER}`];
    await expect.poll(() => query('up == 1'), SOON).toEqual(agents);
    await expect
      .poll(() => query('{__name__=~"(consul|nomad|vault)_runtime_num_goroutines"} > 0'), SOON)
      .toEqual(agents);
    await ok(on(MONITOR, 'systemctl stop prometheus'));

    expect(await statusesFrom(OUTSIDER)).toBe('000 000 000 000 000');
    expect(await statusesFrom(CLIENT, '-k', [`https://${addresses[SERVER]}:8200/v1/sys/metrics`])).toBe('403');
    const inJob = `docker exec $(docker ps -q --filter volume=${FILES}) cat ${FILES}/vault.json`;
    expect(await ok(on(CLIENT, inJob))).toContain(`${addresses[SERVER]}:8202`);
  });

  test('a named block scrapes with a token that is good for nothing else, and a dropped group loses its own', async () => {
    showLogsOnFailure();
    const dropped = await ok(on(MONITOR, `cat ${FILES}/consul.token`));
    await apply({ ...OBSERVED, metrics: { groups: ['client'], cidrs: [`${addresses[OUTSIDER]}/32`] } });
    const { MetricsPolicyArn } = (await user.sandbox.stack()).outputs;
    const { accessKeyId, secretAccessKey } = await user.sandbox.identity({ managed: [MetricsPolicyArn!] });
    const asScraper = { env: { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey } };
    expect((await user.sandbox.drover(['credentials', 'shop'], asScraper)).status).not.toBe(0);
    const { env } = JSON.parse(
      await ok(user.sandbox.drover(['credentials', 'shop', '--metrics', '--json'], asScraper)),
    );
    await ok(on(OUTSIDER, 'cat >/root/ca.pem', readFileSync(env.CONSUL_CACERT, 'utf8')));
    const bearing = (token: string) => `--cacert /root/ca.pem -H 'Authorization: Bearer ${token}'`;

    expect(await statusesFrom(OUTSIDER, bearing(env.CONSUL_HTTP_TOKEN))).toBe('200 200 200 200 200');
    const others = ['kv/note', 'acl/tokens', 'snapshot'].map((path) => `https://${addresses[SERVER]}:8501/v1/${path}`);
    expect(await statusesFrom(OUTSIDER, bearing(env.CONSUL_HTTP_TOKEN), others)).toBe('403 403 403');
    expect(await statusesFrom(OUTSIDER, bearing(dropped), endpoints().slice(0, 1))).toBe('403');
    expect([await statusesFrom(MONITOR), await ok(on(MONITOR, `ls ${FILES}`))]).toEqual(['000 000 000 000 000', '']);
  });

  test("the stand-in for the CloudWatch agent ships the journals and Vault's audit log", async () => {
    showLogsOnFailure();
    await ok(on(SERVER, 'vault kv put -mount=secret audited value=1'));
    await expect.poll(() => shipped('vault-audit', `server/${SERVER}`), SOON).toContain('secret/data/audited');
    await expect.poll(() => shipped('agents', `server/${SERVER}/vault`), SOON).toContain('Vault server started');
    await expect.poll(() => shipped('agents', `client/${CLIENT}/consul`), SOON).toContain('Consul agent running');
    await expect.poll(() => shipped('agents', `client/${CLIENT}/nomad`), SOON).toContain('Nomad agent started');
  });

  test('logs --follow prints every line of a burst that is larger than a reply, once and in order', async () => {
    const say = (numbers: string) =>
      ok(on(OUTSIDER, `systemd-run -u talk --wait sh -c 'seq -f line-%g ${numbers}; sleep 1'`));
    await say('1 1');
    const words = ['logs', 'shop', OUTSIDER, '--unit', 'talk', '--follow'];
    const following = spawn(join(ROOT, 'tools/drover'), words, { env: { ...process.env, ...user.sandbox.env } });
    onTestFinished(() => void following.kill());
    let output = '';
    for (const stream of [following.stdout, following.stderr]) stream.on('data', (chunk) => (output += chunk));
    await expect.poll(() => output, SOON).toContain('line-1');
    await say('2 300');
    await expect.poll(() => output, SOON).toContain('line-300');
    expect(output.match(/(?<=: )line-\d+$/gm)).toEqual(Array.from({ length: 300 }, (_, at) => `line-${at + 1}`));
  });

  test('loses all of it in place when the fields go, and keeps the shipped logs', async () => {
    showLogsOnFailure();
    // The one denial is the scraper's request for the operator's credentials.
    expect(await user.sandbox.denials()).toMatchObject([{ action: 'execute-api:Invoke' }]);
    await apply(PLAIN);
    expect(await user.machinesOf('shop')).toEqual(machines);
    expect(await statusesFrom(OUTSIDER)).toBe('000 000 000 000 000');
    expect(await ok(on(CLIENT, `ls ${FILES}; ls /etc/drover`))).not.toMatch(/\.json|\.token|\.pem/);
    expect(await statusesFrom(SERVER)).toBe('403 415 000 000 000');
    for (const node of [SERVER, CLIENT]) {
      const states = await on(node, 'systemctl show -P ActiveState -P UnitFileState amazon-cloudwatch-agent');
      expect(states.stdout).toBe('inactive\ndisabled\n');
    }
    await ok(on(SERVER, 'nomad job run -detach -', jobFrom('late', IMAGES.private).content));
    await eventually(() => on(CLIENT, "journalctl -u nomad | grep 'Failed to pull.*no basic auth credentials'"), 30);

    const { logGroups } = await logs.describeLogGroups({ logGroupNamePrefix: logGroup('') });
    expect(logGroups!.map(({ retentionInDays }) => retentionInDays)).toEqual([7, 7]);
  });
});
