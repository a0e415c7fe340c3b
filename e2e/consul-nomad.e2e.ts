import { readFileSync } from 'node:fs';
import { BROKEN_VERSIONS, TAMPERED_MARKER } from '@drover/sandbox/mirror/mirror';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import {
  apply,
  asOperator,
  ec2ChangesDuring,
  ended,
  eventually,
  example,
  fileOf,
  leaks,
  leftovers,
  ok,
  reboot,
  remove,
  statusOf,
} from './testing/clusters.ts';
import { ownSecrets } from './testing/own-tokens.ts';
import { startSandbox, type Sandbox } from './testing/sandbox.ts';

let sandbox: Sandbox;
beforeAll(async () => void (sandbox = await startSandbox({ hosts: 'containers' })));
afterAll(() => sandbox?.stop());

const CONSUL = 'curl -fsS --cacert $CONSUL_CACERT -H "X-Consul-Token: $CONSUL_HTTP_TOKEN" $CONSUL_HTTP_ADDR';

/** Runs the example job, and returns what its service answers once Consul's check passes. */
async function hello(cluster: string, node: string) {
  const run = await asOperator(sandbox, cluster);
  await ok(run(node, 'nomad job run -detach -', readFileSync(example('jobs/hello.nomad.hcl'), 'utf8')));
  const [{ Service }] = JSON.parse(
    await eventually(() => run(node, `${CONSUL}/v1/health/service/hello?passing | grep Port`)),
  );
  return ok(run(node, `curl -fsS http://${Service.Address}:${Service.Port}/`));
}

describe('examples/starter.yaml', () => {
  let cluster;
  let run;
  beforeAll(async () => {
    await apply(sandbox, example('starter.yaml'));
    cluster = await statusOf(sandbox, 'starter');
    run = await asOperator(sandbox, 'starter');
  });

  test('is five servers and three clients over three zones, with every volume mounted', async () => {
    expect(cluster.state).toBe('ready');
    expect(new Set(cluster.nodes.map(({ zone }) => zone)).size).toBe(3);
    expect((await ok(run('starter-server-1', 'consul members'))).match(/alive/g)).toHaveLength(8);
    expect((await ok(run('starter-server-1', 'nomad operator raft list-peers'))).match(/ true /g)).toHaveLength(5);
    expect((await ok(run('starter-server-1', 'nomad node status'))).match(/ ready/g)).toHaveLength(3);
    for (const { name, group } of cluster.nodes) {
      const mount = group === 'server' ? '/opt/data' : '/srv/data';
      expect(await ok(sandbox.exec(name, `hostname; findmnt -no FSTYPE ${mount}`))).toBe(`${name}\nxfs\n`);
    }
    expect(
      (await ok(sandbox.exec('starter-server-1', 'find /opt/data -name raft.db'))).trim().split('\n'),
    ).toHaveLength(2);
  });

  test('runs a Docker job that registers its service and answers', async () => {
    expect(await hello('starter', 'starter-client-1')).toMatch(/^hello from starter-client-[1-3]\n$/);
  });

  test('runs commands on its nodes, and shows their logs, with no open port', async () => {
    const echo = ['sh', '-c', 'echo "$DROVER_INDEX $1"', 'sh', "it's {{ ssm:x }} \u001b[2J"];
    const lines = (await ok(sandbox.drover(['exec', 'starter', '--group', 'client', '--', ...echo])))
      .trim()
      .split('\n');
    expect(lines).toEqual([1, 2, 3].map((n) => expect.stringContaining(`starter-client-${n}: ${n} it's {{ ssm:x }}`)));
    expect(lines.join()).not.toContain('\u001b');
    expect(await ok(sandbox.drover(['logs', 'starter', 'starter-server-1', '--unit', 'nomad']))).toMatch(
      /nomad\[\d+\]/,
    );
  });

  test('refuses callers with no token, and serves no plain HTTP', async () => {
    const anonymous = (script: string) =>
      sandbox.exec('starter-server-1', `set -a; . /etc/drover/node.env; ${script} 2>&1`);
    expect((await anonymous('nomad job status')).stdout).toContain('403');
    expect((await anonymous('consul kv put a b')).stdout).toContain('403');
    await ok(run('starter-server-1', 'consul kv put a b'));
    for (const port of [4646, 8500, 8501]) {
      const { stdout } = await anonymous(
        `curl -s -o /dev/null -w '%{http_code}' http://127.0.0.1:${port}/v1/status/leader`,
      );
      expect(['000', '400']).toContain(stdout);
    }
  });

  test('keeps its credentials from those who may only read clusters', async () => {
    const as = await sandbox.identity({ managed: [sandbox.outputs.ReadPolicyArn] });
    expect((await sandbox.api('GET', '/v1/clusters/starter', { as })).status).toBe(200);
    expect((await sandbox.api('GET', '/v1/credentials/starter', { as })).status).toBe(403);
  });

  test('shows no token, gossip key or private key anywhere that can be read', async () => {
    const { root, nomad } = await ownSecrets(sandbox, 'starter');
    expect(await ok(run('starter-server-1', `NOMAD_TOKEN=${nomad} nomad acl token self`))).toContain('management');
    const { env } = (await sandbox.api('GET', '/v1/credentials/starter')).body;
    const firstLines = (pem: string) =>
      [...pem.matchAll(/BEGIN [A-Z ]*PRIVATE KEY-----\n.+\n(.{20,})/g)].map((match) => match[1]);
    const secrets = [
      root.seed,
      ...firstLines(root.authority.privateKey),
      nomad,
      env.NOMAD_TOKEN,
      env.CONSUL_HTTP_TOKEN,
    ];
    for (const { name } of cluster.nodes) {
      const files = await ok(
        sandbox.exec(name, 'find /etc/{consul,nomad}.d /etc/drover /var/lib/drover -type f -exec cat {} +'),
      );
      const values = [
        ...files.matchAll(/"(?:encrypt|token|agent|default|master|initial_management)": ?"([^"]{30,})"/g),
      ];
      expect(values.length).toBeGreaterThanOrEqual(3);
      expect(firstLines(files).length).toBeGreaterThanOrEqual(2);
      secrets.push(...values.map((match) => match[1]), ...firstLines(files));
    }
    expect(await leaks(sandbox, secrets)).toEqual([]);
    // The search does find what is meant to be readable, also inside an encoding.
    expect((await leaks(sandbox, [cluster.nodes[0].privateIp])).join()).toContain('commandParameters');
  });

  test('is left alone by a second apply, from the CLI or the API', async () => {
    const body = JSON.parse(await ok(sandbox.drover(['validate', example('starter.yaml'), '--json'])));
    const changes = await ec2ChangesDuring(sandbox, async () => {
      expect((await apply(sandbox, example('starter.yaml'))).changes).toEqual([]);
      const accepted = await sandbox.api('PUT', '/v1/clusters/starter', { body });
      expect(await ended(sandbox, accepted.body)).toMatchObject({ state: 'succeeded' });
    });
    expect(changes).toEqual([]);
  });

  test('takes a rebooted server and client back, with their mounts', async () => {
    const names = ['starter-server-2', 'starter-client-2'];
    await reboot(
      sandbox,
      cluster.nodes.filter(({ name }) => names.includes(name)),
    );
    expect(await ok(sandbox.exec(names[0], 'hostname; findmnt -no FSTYPE /opt/data'))).toBe(`${names[0]}\nxfs\n`);
    expect(await ok(sandbox.exec(names[1], 'hostname; findmnt -no FSTYPE /srv/data'))).toBe(`${names[1]}\nxfs\n`);
    for (const name of names) {
      await eventually(() =>
        run(name, '[ "$(consul members | grep -c alive)" = 8 ] && nomad operator api /v1/agent/health | grep -v false'),
      );
    }
    await eventually(() => run(names[0], '[ "$(nomad operator raft list-peers | grep -c " true ")" = 5 ]'));
    await eventually(() => run(names[1], '[ "$(nomad node status | grep -c " ready")" = 3 ]'));
  });

  test('leaves nothing after delete --delete-volumes', async () => {
    expect((await leftovers(sandbox, 'starter')).length).toBeGreaterThan(16);
    expect((await remove(sandbox, 'starter', '--delete-volumes')).kept).toEqual([]);
    expect(await leftovers(sandbox, 'starter')).toEqual([]);
  });
});

describe('an image with no Docker, Consul, Nomad or unzip', () => {
  const bare = (more: object) =>
    fileOf(sandbox, {
      name: 'bare',
      defaults: { image: '/drover-sandbox/images/bare' },
      groups: {
        server: { count: 1, roles: ['consul-server', 'nomad-server'] },
        client: { count: 1, roles: ['nomad-client'] },
      },
      ...more,
    });

  test('never runs a download whose checksum is wrong', async () => {
    const { status, stderr } = await sandbox.drover([
      'apply',
      bare({ consul: { version: BROKEN_VERSIONS.checksum } }),
      '--yes',
    ]);
    expect(status).toBe(1);
    expect(stderr).toContain('CHECKSUM_MISMATCH');
    for (const node of ['bare-server-1', 'bare-client-1']) {
      await ok(sandbox.exec(node, `[ ! -e ${TAMPERED_MARKER} ] && ! command -v consul`));
    }
  });

  test('resumes on the same instances, installs everything from the mirror, and runs the job', async () => {
    const ids = async () => (await statusOf(sandbox, 'bare')).nodes.map(({ instanceId }) => instanceId);
    const before = await ids();
    await apply(sandbox, bare({}));
    expect(await ids()).toEqual(before);
    expect(await hello('bare', 'bare-client-1')).toBe('hello from bare-client-1\n');
  });
});

test('no call was denied by the policy of the role that made it', async () => {
  expect((await sandbox.denials()).filter(({ principal }) => !principal.includes(':user/'))).toEqual([]);
});
