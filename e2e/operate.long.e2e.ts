import { readFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { applyThroughApi, asOperator, ec2ChangesDuring, eventually, example, ok, viewOf } from './testing/clusters.ts';
import { startSandbox, type Sandbox } from './testing/sandbox.ts';
import { byHand, destroy, historyOf, succeeded, unasked } from './testing/upkeep.ts';

const CLIENT = 'live-client-1';
const SERVERS = ['live-server-1', 'live-server-2', 'live-server-3'];
const CONSUL =
  'curl --fail-with-body -sS -m 10 --cacert $CONSUL_CACERT -H "X-Consul-Token: $CONSUL_HTTP_TOKEN" $CONSUL_HTTP_ADDR';
const file = {
  name: 'live',
  groups: {
    server: {
      count: 3,
      roles: ['consul-server', 'nomad-server'],
      volumes: { state: { size: 1, mount: '/opt/state' } },
    },
    client: { count: 1, roles: ['nomad-client'] },
  },
};

let sandbox: Sandbox;
let run: Awaited<ReturnType<typeof asOperator>>;

const start = async (path: string) => succeeded(sandbox, (await sandbox.api('POST', `/v1/clusters/live/${path}`)).body);
const runningAllocations = () => ok(run(CLIENT, 'docker ps -q --no-trunc | sort'));

async function expectService(name: string) {
  const [{ Service }] = JSON.parse(
    await eventually(() => run(CLIENT, `${CONSUL}/v1/health/service/${name}?passing | grep Port`)),
  );
  await ok(run(CLIENT, `curl -fsS http://${Service.Address}:${Service.Port}/`));
}

async function runJob(name: string) {
  const job = readFileSync(example('jobs/hello.nomad.hcl'), 'utf8').replaceAll('hello', name);
  await ok(run(CLIENT, 'nomad job run -detach -', job));
  await expectService(name);
}

/** Adds keys throughout `work`. Every one that Consul has acknowledged must be there afterwards. */
async function underWrites(prefix: string, work: () => Promise<unknown>) {
  const loop = `n=0; until [ -e /run/${prefix}.stop ]; do n=$((n+1)); ${CONSUL}/v1/kv/${prefix}/$n -X PUT -d x >/dev/null 2>&1 && echo ${prefix}/$n; sleep 0.5; done`;
  const writing = run(CLIENT, loop);
  await work().finally(() => sandbox.exec(CLIENT, `touch /run/${prefix}.stop`));
  const acknowledged = (await ok(writing)).trim().split('\n');
  expect(acknowledged.length).toBeGreaterThan(1);
  expect(JSON.parse(await ok(run(CLIENT, `${CONSUL}/v1/kv/${prefix}/?keys`)))).toEqual(
    expect.arrayContaining(acknowledged),
  );
}

async function expectThreeVoters() {
  for (const program of ['consul', 'nomad']) {
    expect((await ok(run(SERVERS[0], `${program} operator raft list-peers`))).match(/ true /g)).toHaveLength(3);
  }
}

beforeAll(async () => {
  sandbox = await startSandbox({ hosts: 'containers', events: true });
  await applyThroughApi(sandbox, file);
  run = await asOperator(sandbox, 'live');
  await runJob('hello');
});
afterAll(() => sandbox?.stop());

test('the leader is terminated by hand, and the cluster returns to three voters unaided', async () => {
  const leader = /^(\S+) .* leader /m.exec(await ok(run(CLIENT, 'consul operator raft list-peers')))![1];
  await underWrites('repair', () => unasked(sandbox, 'live', () => byHand(sandbox, 'live', 'terminated', [leader])));
  await expectThreeVoters();
  await expectService('hello');
  expect((await viewOf(sandbox, 'live')).state).toBe('ready');
});

test('short-lived certificates are renewed, and the agents keep talking past the first expiry', async () => {
  const expiry = async (node: string) =>
    Date.parse(
      (
        await ok(
          sandbox.exec(
            node,
            'openssl s_client -connect 127.0.0.1:4646 </dev/null 2>/dev/null | openssl x509 -noout -enddate',
          ),
        )
      ).slice(9),
    );
  const processes = () =>
    Promise.all([...SERVERS, CLIENT].map((node) => ok(sandbox.exec(node, 'systemctl show -p MainPID consul nomad'))));
  const before = await processes();
  await applyThroughApi(sandbox, { ...file, certificates: { lifetime: '2m' } });
  await underWrites('renewal', async () => {
    await unasked(sandbox, 'live', () => sandbox.fireSchedules());
    const first = await expiry(CLIENT);
    expect(first - Date.now()).toBeLessThan(120_000);
    // Back to long lives, so that a slow machine cannot outlast the second certificates too.
    await applyThroughApi(sandbox, file);
    await unasked(sandbox, 'live', () => sandbox.fireSchedules());
    await setTimeout(first + 1000 - Date.now());
  });
  expect(await processes()).toEqual(before);
  await ok(sandbox.exec(CLIENT, 'systemctl restart consul nomad'));
  await eventually(() => run(CLIENT, 'nomad node status -self'));
  await runJob('renewed');
  await expectThreeVoters();
});

test('diagnose names a unit that was stopped, and shows its log', async () => {
  await ok(sandbox.exec(CLIENT, 'systemctl stop nomad'));
  const { findings } = await start(`diagnose?node=${CLIENT}`).finally(() =>
    sandbox.exec(CLIENT, 'systemctl start nomad'),
  );
  expect(findings.find(({ subject }) => subject === CLIENT)).toMatchObject({
    cause: expect.stringMatching(/^nomad.service (is stopped|has failed)/),
    evidence: { 'nomad.service': expect.stringContaining('Stopped'), 'cloud-init': expect.stringContaining('done') },
  });
});

test('with two of three servers gone nothing changes; with all gone, restore brings back 50 MB of keys, jobs and tokens', async () => {
  await ok(
    run(
      SERVERS[0],
      `for n in $(seq 101); do head -c 500000 /dev/urandom | ${CONSUL}/v1/kv/bulk/$n -X PUT --data-binary @-; done`,
    ),
  );
  const checksum = () => ok(run(SERVERS[0], `${CONSUL}/v1/kv/bulk/[1-101]?raw | sha256sum`));
  const before = await checksum();
  const consulToken = JSON.parse(
    await ok(run(SERVERS[0], 'consul acl token create -node-identity x:dc1 -format json')),
  ).SecretID;
  const nomadToken = JSON.parse(await ok(run(SERVERS[0], 'nomad acl token create -type management -json'))).SecretID;
  await ok(run(SERVERS[0], 'nomad var put kept word=encrypted'));
  // A restore replaces a task that the backup caught starting, and these must stay.
  await eventually(() => run(SERVERS[0], '! nomad deployment list | grep -w running'));
  await start('backups');
  expect((await sandbox.api('GET', '/v1/clusters/live/backups')).body.backups[0].bytes).toBeGreaterThan(50e6);
  const tasks = await runningAllocations();

  await destroy(sandbox, 'live', SERVERS.slice(0, 2));
  const history = await historyOf(sandbox, 'live');
  expect(await ec2ChangesDuring(sandbox, () => sandbox.fireSchedules())).toEqual([]);
  await vi.waitUntil(
    async () => (await viewOf(sandbox, 'live')).health?.advice[0]?.includes('drover restore live'),
    30_000,
  );
  expect([history[0].kind, await historyOf(sandbox, 'live')]).toEqual(['backup', history]);

  await destroy(sandbox, 'live', SERVERS.slice(2));
  await ok(sandbox.drover(['restore', 'live', '--yes']));
  expect(await checksum()).toBe(before);
  await ok(run(CLIENT, `CONSUL_HTTP_TOKEN=${consulToken} consul acl token read -self`));
  expect(await ok(run(CLIENT, `NOMAD_TOKEN=${nomadToken} nomad var get -item word kept`))).toContain('encrypted');
  await expectService('hello');
  expect(await runningAllocations()).toBe(tasks);
  await runJob('restored');
  await expectThreeVoters();
});

test('a new cluster that adopts the state volumes has the keys and the jobs, at other addresses', async () => {
  await ok(run(SERVERS[0], 'consul kv delete -recurse bulk; consul kv put heirloom kept'));
  const addresses = async () => (await viewOf(sandbox, 'live')).nodes.map(({ privateIp }) => privateIp);
  const before = await addresses();
  await ok(sandbox.drover(['delete', 'live', '--yes']));
  const state = { ...file.groups.server.volumes.state, adopt: true };
  await applyThroughApi(sandbox, { ...file, groups: { server: { ...file.groups.server, volumes: { state } } } });
  expect(before).not.toEqual(expect.arrayContaining(await addresses()));
  expect(await ok(run(SERVERS[0], 'consul kv get heirloom; nomad var get -item word kept'))).toMatch(/kept\nencrypted/);
  await expectThreeVoters();
  expect(await sandbox.denials()).toEqual([]);
});
