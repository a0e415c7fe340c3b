import { readFileSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { apply, eventually, example, fileOf, leftovers, ok, remove, statusOf } from './testing/clusters.ts';
import { busyboxJob, csiVolumes, failedApply, journalJob, nomadOperator } from './testing/nomad.ts';
import { startSandbox, type Sandbox } from './testing/sandbox.ts';

// Nomad, Consul and Docker are real here. The EBS CSI driver is the sandbox's stand-in.
const CLIENT = 'depot-client-1';
const TEXT = 'a "b" ${c} %{d} \\ $(e)\nf';

const reporter = `variable "text" {\n  type = string\n}\n${busyboxJob(
  'reporter',
  'cp /local/report /scratch/; exec sleep 3600',
  {
    job: 'namespace = "billing"\nnode_pool = "batch"\nmeta {\ntext = base64encode(var.text)\n}',
    group: 'volume "scratch" {\ntype = "host"\nsource = "scratch"\n}\nservice {\nname = "reporter"\n}',
    task: `consul {}
    volume_mount {
      volume      = "scratch"
      destination = "/scratch"
    }
    template {
      destination = "local/report"
      data        = "{{ key \\"billing/rate\\" }}"
    }`,
  },
)}`;

const spec = {
  name: 'depot',
  loadBalancer: 'internal',
  network: { allowedInboundCidrs: ['10.0.0.0/8'] },
  nomad: {
    dynamicPorts: { from: 25_000, to: 25_100 },
    namespaces: { billing: {} },
    nodePools: { batch: { description: 'Night work' } },
    csi: { ebs: { volumes: { books: { size: 1, filesystem: 'xfs' }, cache: { size: 1, retain: false } } } },
    jobs: [],
  },
  groups: {
    server: { count: 1, roles: ['consul-server', 'nomad-server'] },
    client: {
      count: 1,
      roles: ['nomad-client'],
      ...{ datacenter: 'edge', nodeClass: 'large', nodePool: 'batch', meta: { rack: 'r1' } },
      volumes: { scratch: { size: 1, mount: '/srv/scratch', retain: false } },
      consulToken: { policy: 'key_prefix "billing/" { policy = "write" }' },
      nomadToken: { policy: 'node { policy = "read" }' },
    },
  },
};
const { ebs } = spec.nomad.csi;
const inPool = (job: string) => job.replace(/^job "\w+" \{/m, '$&\nnode_pool = "batch"');
const sleeper = (id: string, more = {}) => inPool(busyboxJob(id, 'exec sleep 3600', more));
const withJobs = (...jobs: object[]) => ({ ...spec, nomad: { ...spec.nomad, jobs } });

let sandbox: Sandbox;
let nomad: Awaited<ReturnType<typeof nomadOperator>>;
const applyJobs = (...jobs: object[]) => apply(sandbox, fileOf(sandbox, withJobs(...jobs)));
beforeAll(async () => {
  sandbox = await startSandbox({ hosts: 'containers' });
  await apply(sandbox, fileOf(sandbox, { ...spec, nomad: { ...spec.nomad, csi: {} } }));
  nomad = await nomadOperator(sandbox, 'depot');
});
afterAll(() => sandbox?.stop());

test('CSI with no clients is refused', async () => {
  const file = { ...spec, name: 'empty', groups: { server: spec.groups.server } };
  expect(await failedApply(sandbox, file, 2)).toMatch(/empty\.json:\d+.*nomad\.csi\.ebs.*has no client/s);
  expect(await leftovers(sandbox, 'empty')).toEqual([]);
});

test('privileged containers and the rights to make volumes come only with the plugin', async () => {
  nomad.showLogsOnFailure(CLIENT);
  const [{ ID }] = await nomad.get('/v1/nodes');
  const privileged = async () => (await nomad.get(`/v1/node/${ID}`)).Attributes['driver.docker.privileged.enabled'];
  expect(await privileged()).toBeUndefined();
  await applyJobs();
  expect(await privileged()).toBe('true');
  expect((await csiVolumes(sandbox)).map(({ Encrypted }) => Encrypted)).toEqual([true, true]);
});

test("the exports of `credentials` work with the stock commands, under the load balancer's name", async () => {
  const exports = await ok(sandbox.drover(['credentials', 'depot']));
  const [, caFile] = /NOMAD_CACERT='?([^'\n]+)/.exec(exports)!;
  expect([caFile, dirname(caFile)].map((path) => statSync(path).mode & 0o777)).toEqual([0o600, 0o700]);
  const { hostname } = new URL(/NOMAD_ADDR='?([^'\n]+)/.exec(exports)![1]);
  expect(hostname).toContain('.elb.');

  // The balancer admits only the operators' blocks, so here its name leads straight to a server.
  const { privateIp } = (await statusOf(sandbox, 'depot')).nodes.find(({ group }) => group === 'server');
  const prepare = `echo '${privateIp} ${hostname}' >>/etc/hosts; mkdir -p '${dirname(caFile)}'; cat >'${caFile}'`;
  await ok(sandbox.exec('depot-server-1', prepare, { input: readFileSync(caFile) }));
  const output = await ok(sandbox.exec('depot-server-1', `set -e\n${exports}\nnomad acl token self; consul members`));
  expect(output).toMatch(/Type += management.*depot-client-1 .* alive/s);

  for (const check of ['4646/v1/agent/health?type=server', '8501/v1/status/leader']) {
    await ok(sandbox.exec('depot-server-1', ['curl', '-fsS', '--cacert', caFile, `https://${hostname}:${check}`]));
  }
});

test("a client has its group's settings, and token files that allow what their policies say and no more", async () => {
  const [{ ID }] = await nomad.get('/v1/nodes');
  expect(await nomad.get(`/v1/node/${ID}`)).toMatchObject({
    ...{ Datacenter: 'edge', NodeClass: 'large', NodePool: 'batch', Meta: { rack: 'r1' } },
    NodeResources: { MinDynamicPort: 25_000, MaxDynamicPort: 25_100 },
  });
  expect(await nomad.get('/v1/node/pool/batch')).toMatchObject({ Description: 'Night work' });

  const tokens = 'NOMAD_TOKEN=$(cat /etc/drover/nomad.token) CONSUL_HTTP_TOKEN=$(cat /etc/drover/consul.token)';
  const script = (line: string) => sandbox.exec(CLIENT, `set -a; . /etc/drover/node.env; ${tokens} ${line}`);
  expect(await ok(sandbox.exec(CLIENT, 'stat -c %a /etc/drover/*.token'))).toBe('600\n600\n');
  await ok(script('consul kv put billing/rate 42'));
  expect((await script('consul kv put other 1')).stderr).toContain('403');
  expect(await ok(script('nomad node status'))).toContain(CLIENT);
  expect((await script('nomad job status')).stderr).toContain('403');
});

test('a job in a namespace registers, reads its own keys, writes to a host volume, and gets its variables as text', async () => {
  nomad.showLogsOnFailure(CLIENT);
  await applyJobs({ content: reporter, vars: { text: TEXT } });
  expect(await ok(sandbox.exec(CLIENT, 'cat /srv/scratch/report'))).toBe('42');
  await eventually(() => sandbox.exec('depot-server-1', 'getent hosts reporter.service.consul'), 30);
  expect(atob((await nomad.get('/v1/job/reporter?namespace=billing')).Meta.text)).toBe(TEXT);
});

test("a job that does not parse, or fits nowhere, fails with Nomad's reason and its file", async () => {
  sandbox.file('broken.hcl', 'job "broken" {\n  colour = "red"\n}');
  expect(await failedApply(sandbox, withJobs({ file: 'broken.hcl' }))).toMatch(/broken\.hcl.*"colour"/s);
  expect((await nomad.get('/v1/job/reporter?namespace=billing')).Stop).toBe(false);

  sandbox.file('huge.hcl', sleeper('huge').replace('memory = 32', 'memory = 9000000'));
  expect(await failedApply(sandbox, withJobs({ file: 'huge.hcl' }))).toMatch(/huge\.hcl.*"memory" is exhausted/s);
});

test('the next apply carries on: it updates a changed job, leaves an unchanged one and stops a removed one', async () => {
  nomad.showLogsOnFailure(CLIENT);
  const json = await ok(nomad.run('nomad job run -output -', sleeper('steady')));
  const waiting = { content: readFileSync(example('jobs/hello.nomad.hcl'), 'utf8'), detach: true };
  await applyJobs({ content: sleeper('huge') }, { content: json }, waiting);
  expect(await nomad.jobs()).toMatchObject({ huge: 1, steady: 0, hello: 0 });
  expect((await statusOf(sandbox, 'depot')).state).toBe('ready');

  await ok(nomad.run('nomad job scale -detach steady 2'));
  await applyJobs({ content: json }, { ...waiting, vars: { count: 3 } });
  expect(await nomad.jobs()).not.toHaveProperty('huge');
  expect((await nomad.get('/v1/job/steady')).TaskGroups[0].Count).toBe(2);
  expect((await nomad.get('/v1/job/hello')).TaskGroups[0].Count).toBe(3);
});

test("a user's job is not overwritten by one of its name, and a job that crashes fails with its output", async () => {
  await nomad.submit(inPool(journalJob('mine', 'books')));
  expect(await failedApply(sandbox, withJobs({ content: sleeper('mine') }))).toContain('JOB_NAME_TAKEN');
  expect(await nomad.jobs()).toMatchObject({ mine: 0 });

  const group = 'restart {\nattempts = 0\n}\nreschedule {\nattempts = 0\nunlimited = false\n}';
  const crash = inPool(busyboxJob('crash', 'echo no luck; exit 3', { group }));
  const content = crash.replace('min_healthy_time', 'progress_deadline = "0s"\nmin_healthy_time');
  expect(await failedApply(sandbox, withJobs({ content }))).toMatch(/JOB_FAILED.*no luck/s);
});

test('a volume grows under its job, never shrinks, and holds on to its plugin while it is in use', async () => {
  nomad.showLogsOnFailure(CLIENT);
  const { port } = await nomad.serviceOf('mine');
  expect(port).toBeGreaterThanOrEqual(25_000);
  ebs.volumes.books.size = 3;
  await applyJobs();
  const mebibytes = await ok(nomad.run('nomad alloc exec -i=false -job mine df -m /data'));
  expect(Number(/ (\d{3,}) /.exec(mebibytes)![1])).toBeGreaterThan(2900);

  const changed = (more: object) => ({ ...spec, nomad: { ...spec.nomad, csi: { ebs: { ...ebs, ...more } } } });
  const volumes = { ...ebs.volumes, books: { size: 2, filesystem: 'xfs' } };
  expect(await failedApply(sandbox, changed({ volumes }))).toContain('cannot shrink from 3 GiB');
  expect(await failedApply(sandbox, changed({ pluginId: 'other' }))).toContain('books is in use under the plugin');
  await nomad.release('mine', 'books');
});

test("a job that is renamed in the file takes over its old self's volume", async () => {
  nomad.showLogsOnFailure(CLIENT);
  await applyJobs({ content: inPool(journalJob('before', 'books')) });
  await applyJobs({ content: inPool(journalJob('after', 'books')) });
  const { url } = await nomad.serviceOf('after');
  expect(await ok(nomad.run(`curl -fsS ${url}`))).toContain(`${CLIENT}\n${CLIENT}\n`);
  await nomad.release('after', 'books');
});

test('a plugin that never becomes healthy fails at its deadline with the end of its log', async () => {
  const fault = { code: 'UnauthorizedOperation', status: 403, times: 1000 };
  await sandbox.addFault({ kind: 'error', action: 'DescribeAvailabilityZones', principal: 'depot', ...fault });
  Object.assign(ebs, { pluginId: 'second', healthTimeout: 20 });
  const failure = await failedApply(sandbox, spec).finally(() => sandbox.clearFaults());
  expect(failure).toMatch(/CSI_PLUGIN_UNHEALTHY.*Probe failed: UnauthorizedOperation/s);
  expect(await nomad.jobs()).toHaveProperty('csi-plugin-controller-aws-ebs');
});

test('deregisterOnIdChange decides whether the old jobs stop', async () => {
  nomad.showLogsOnFailure(CLIENT);
  const plugins = async () => Object.keys(await nomad.jobs()).map((id) => id.replace('csi-plugin-', ''));
  Object.assign(ebs, { healthTimeout: 120, deregisterOnIdChange: false });
  await applyJobs();
  expect(await plugins()).toEqual(['controller-aws-ebs', 'controller-second', 'node-aws-ebs', 'node-second']);

  Object.assign(ebs, { node: { jobName: 'mounter' }, deregisterOnIdChange: true });
  await applyJobs();
  expect(await plugins()).toEqual(['controller-aws-ebs', 'controller-second', 'node-aws-ebs', 'mounter']);
});

test("status lists a user's volume, and delete keeps it, releases it from the user's job and removes the rest by their rule", async () => {
  nomad.showLogsOnFailure(CLIENT);
  const volume = `id = "own"\nname = "own"\ntype = "csi"\nplugin_id = "${ebs.pluginId}"\ncapacity_min = "1GiB"
    capability {\naccess_mode = "single-node-writer"\nattachment_mode = "file-system"\n}
    parameters {\nencrypted = "true"\n}`;
  await ok(nomad.run('nomad volume create -', volume));
  await nomad.submit(inPool(journalJob('holder', 'own')));
  await nomad.serviceOf('holder');
  const names = (volumes: { name: string }[]) => volumes.map(({ name }) => name).sort();
  expect(names((await statusOf(sandbox, 'depot')).volumes)).toEqual(['books', 'cache', 'own']);

  const before = (await sandbox.calls()).length;
  const { kept } = await remove(sandbox, 'depot');
  expect(names(kept.filter(({ kind }) => kind === 'volume'))).toEqual(['books', 'own']);
  expect((await sandbox.calls()).slice(before).map(({ action }) => action)).toContain('DetachVolume');
  expect((await csiVolumes(sandbox)).map(({ State }) => State)).toEqual(['available', 'available']);
  expect(await sandbox.denials()).toEqual([]);
});
