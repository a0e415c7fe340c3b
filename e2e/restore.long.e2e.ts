import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { applyThroughApi, eventually, example, ok, viewOf } from './testing/clusters.ts';
import { busyboxJob, journalJob, nomadOperator } from './testing/nomad.ts';
import { startSandbox, type Sandbox } from './testing/sandbox.ts';
import { byHand, unasked } from './testing/upkeep.ts';

// Consul, Nomad, Vault and Docker are real here. The EBS CSI driver is the sandbox's stand-in.
// DROVER_RESTORES=5 repeats the first test five times in a row on the same cluster.
const TIMES = Array.from({ length: Number(process.env.DROVER_RESTORES ?? 1) }, (_, index) => index + 1);

const withClients = (count: number) => ({
  name: 'back',
  network: { create: { cidr: '10.40.0.0/16', zones: 1 } },
  nomad: {
    csi: { ebs: { volumes: { orders: { size: 1 } } } },
    jobs: [{ content: readFileSync(example('jobs/hello.nomad.hcl'), 'utf8') }],
  },
  groups: {
    server: { count: 3, roles: ['consul-server', 'nomad-server', 'vault-server'] },
    client: { count, roles: ['nomad-client'] },
  },
});
const CONSENTS = '?allowReplace=true&allowRemove=true';

let sandbox: Sandbox;
let nomad: Awaited<ReturnType<typeof nomadOperator>>;
beforeAll(async () => {
  sandbox = await startSandbox({ hosts: 'containers' });
  await applyThroughApi(sandbox, withClients(2));
  nomad = await nomadOperator(sandbox, 'back');
  await nomad.submit(journalJob('journal', 'orders'));
  await nomad.submit(busyboxJob('nowhere', 'true', { job: 'datacenters = ["elsewhere"]' }));
});
afterAll(() => sandbox?.stop());

const backUp = async () => (await ok(sandbox.drover(['backup', 'back']))).trim();

async function restore(backup: string) {
  const { status, stderr } = await sandbox.drover(['restore', 'back', '--backup', backup, '--allow-replace', '--yes']);
  console.log(stderr);
  expect(status, stderr).toBe(0);
}

async function addressesOf(service: string): Promise<string[]> {
  const catalog = `curl -fsS --cacert $CONSUL_CACERT -H "X-Consul-Token: $CONSUL_HTTP_TOKEN" $CONSUL_HTTP_ADDR/v1/catalog/service/${service}`;
  return JSON.parse(await ok(nomad.run(catalog))).map((one) => `${one.ServiceAddress}:${one.ServicePort}`);
}

/** The page of a service that Consul lists exactly once. */
async function pageOf(service: string, deadline = Date.now() + 120_000) {
  const fetchPage = async () => {
    const addresses = await addressesOf(service);
    if (addresses.length !== 1) throw new Error(`Consul lists ${service} at [${addresses}]`);
    return nomad.run(`curl -fsS -m 5 http://${addresses[0]}/`);
  };
  return eventually(fetchPage, (deadline - Date.now()) / 1000);
}

const containersOn = async (node: string) => ok(nomad.on(node, 'docker ps --format "{{.Names}}"'));
const running = async (job: string) =>
  (await nomad.get(`/v1/job/${job}/allocations`)).filter(({ ClientStatus }) => ClientStatus === 'running');
const awaitRunning = (job: string) =>
  expect.poll(() => running(job), { timeout: 90_000, interval: 500 }).toHaveLength(1);

test.each(TIMES)('after the clients were replaced and one removed, a restore brings all back (%i)', async (time) => {
  nomad.showLogsOnFailure('back-client-1');
  if (time > 1) await applyThroughApi(sandbox, withClients(2));
  await ok(nomad.run(`vault kv put -mount=secret kept word=before-${time}`));
  await awaitRunning('journal');
  const backup = await backUp();

  await ok(nomad.run('vault kv put -mount=secret kept word=after'));
  for (const node of ['back-client-1', 'back-client-2']) {
    await ok(sandbox.drover(['replace', 'back', node, '--allow-replace', '--yes']));
  }
  await applyThroughApi(sandbox, withClients(1), CONSENTS);
  const journal = await pageOf('journal');
  // Each of those clients took a controller with it, which must not fail the job that moves.
  expect((await nomad.get('/v1/job/journal/allocations')).map(({ ClientStatus }) => ClientStatus)).not.toContain(
    'failed',
  );

  await restore(backup);
  const ended = Date.now();
  const containers = await containersOn('back-client-1');
  for (const job of ['hello', 'journal']) expect(containers).toContain((await running(job))[0].ID);
  expect(await pageOf('hello', ended + 120_000)).toBe('hello from back-client-1\n');
  expect(await pageOf('journal', ended + 120_000)).toBe(`${journal}back-client-1\n`);
  // A follower that restarts must find its way back too, which it cannot if the leader uses another key for Raft.
  await ok(nomad.on('back-server-3', 'systemctl restart vault'));
  await ok(nomad.run(`vault kv put -mount=secret since word=restore-${time}`));
  const index = 'vault status -format=json | sed -n \'s/.*"raft_applied_index": \\([0-9]*\\).*/\\1/p\'';
  const written = Number(await ok(nomad.run(index)));
  for (const node of ['back-server-1', 'back-server-2', 'back-server-3']) {
    const read = () => nomad.on(node, `[ $(${index}) -ge ${written} ]; vault kv get -mount=secret -field=word kept`);
    expect(await eventually(read, (ended + 120_000 - Date.now()) / 1000)).toBe(`before-${time}`);
  }
  console.log(`Restore ${time}: all answered ${Math.round((Date.now() - ended) / 1000)} s after its end`);
  // A mount that an allocation from after the backup has left would keep the volume on this client for good.
  expect(
    (await ok(nomad.on('back-client-1', 'grep /per-alloc/ /proc/mounts | sort -u'))).trim().split('\n'),
  ).toHaveLength(1);
  expect((await nomad.get('/v1/nodes')).map(({ Name }) => Name)).toEqual(['back-client-1']);
});

test('a client that stayed keeps the tasks of the backup, gets back those that ended, and obeys the servers', async () => {
  nomad.showLogsOnFailure('back-client-1');
  const idler = (id: string, { job = '', tag = 'old' } = {}) =>
    busyboxJob(id, 'exec sleep 3600', { job, group: `service {\nname = "${id}"\ntags = ["${tag}"]\n}` });
  for (const job of [idler('retagged'), idler('stopped'), idler('everywhere', { job: 'type = "system"' })]) {
    await nomad.submit(job);
  }
  for (const id of ['retagged', 'stopped', 'everywhere']) await awaitRunning(id);
  // A restore replaces an allocation that the backup caught starting, and these two must stay.
  for (const id of ['hello', 'retagged'])
    await expect.poll(() => running(id), { timeout: 90_000 }).toMatchObject([{ DeploymentStatus: { Healthy: true } }]);
  const [[web], [retagged]] = [await running('hello'), await running('retagged')];
  const backup = await backUp();

  // The writes put the client far ahead of the backup's Raft index.
  const write = `curl -fsS --cacert $NOMAD_CACERT -H "X-Nomad-Token: $NOMAD_TOKEN" -X PUT -d '{"Items":{"a":"b"}}'`;
  await ok(nomad.run(`${write} "$NOMAD_ADDR/v1/var/filler/[1-500]" >/dev/null`));
  await nomad.submit(idler('retagged', { tag: 'new' }));
  await nomad.submit(idler('later'));
  await ok(nomad.run('nomad job stop -detach stopped; nomad job stop -detach everywhere'));
  await applyThroughApi(sandbox, withClients(2));
  const elsewhere = 'constraint {\nattribute = "${node.unique.name}"\nvalue = "back-client-2"\n}\ngroup "main"';
  await nomad.submit(journalJob('journal', 'orders').replace('group "main"', elsewhere));
  await nomad.serviceOf('journal', 'back-client-1');
  const journal = await pageOf('journal');

  await restore(backup);
  const containers = (await containersOn('back-client-1')) + (await containersOn('back-client-2'));
  const allocations = await Promise.all(['hello', 'retagged', 'stopped', 'journal', 'everywhere'].map(running));
  expect(allocations).toMatchObject([[{ ID: web.ID }], [{ ID: retagged.ID }], [{}], [{}], [{}, {}]]);
  for (const { ID } of allocations.flat()) expect(containers).toContain(ID);
  expect(await pageOf('hello')).toBe('hello from back-client-1\n');
  expect(await pageOf('journal')).toMatch(new RegExp(`^${journal}back-client-\\d\\n$`));
  await expect.poll(() => addressesOf('later'), { timeout: 30_000 }).toEqual([]);

  await ok(nomad.run('nomad job stop -detach retagged'));
  await expect.poll(() => containersOn('back-client-1'), { timeout: 30_000 }).not.toContain(retagged.ID);
});

test("a repair releases the dead client's claim before it ends", async () => {
  const [dead] = await running('journal');
  nomad.showLogsOnFailure(dead.NodeName);
  await ok(nomad.on(dead.NodeName, 'sync'));
  const journal = await pageOf('journal');
  await byHand(sandbox, 'back', 'terminated', [dead.NodeName]);
  expect((await unasked(sandbox, 'back', () => sandbox.fireSchedules())).kind).toBe('repair');
  expect(Object.keys((await nomad.get('/v1/volume/csi/orders')).WriteAllocs)).not.toContain(dead.ID);
  expect(await pageOf('journal', Date.now() + 60_000)).toMatch(new RegExp(`^${journal}back-client-\\d\\n$`));
});

test('a deleted cluster comes back with its jobs and their data', async () => {
  nomad.showLogsOnFailure('back-client-1');
  for (const id of ['hello', 'journal']) await awaitRunning(id);
  const journal = await pageOf('journal');
  const backup = await backUp();
  await ok(sandbox.drover(['delete', 'back', '--yes']));
  await restore(backup);
  expect(await pageOf('hello')).toMatch(/^hello from back-client/);
  expect(await pageOf('journal')).toMatch(new RegExp(`^${journal}back-client-\\d\\n$`));
  expect(await ok(nomad.run('vault kv get -mount=secret -field=word kept'))).toBe(`before-${TIMES.length}`);
  expect([(await viewOf(sandbox, 'back')).state, await sandbox.denials()]).toEqual(['ready', []]);
});
