import { ElasticLoadBalancingV2 } from '@aws-sdk/client-elastic-load-balancing-v2';
import { readClusterFile, readUpTo } from '@drover/core/cluster-file';
import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { applyThroughApi, ended, eventually, example, leftovers, ok, planOf, viewOf } from './testing/clusters.ts';
import { answersDuring, askOnce, createDomain } from './testing/exposed.ts';
import { startSandbox, type Sandbox } from './testing/sandbox.ts';

const SERVER = 'front-server-1';
const CURL_TIMED_OUT = 28;
const WEB_JOB = { content: readFileSync(example('jobs/web.nomad.hcl'), 'utf8') };
const { web } = readClusterFile(example('platform.yaml'), readUpTo).spec.groups.client.expose;
const ingress = readClusterFile(example('ingress.yaml'), readUpTo).spec;

const fileWith = (client: object, jobs: object[] = []) => ({
  name: 'front',
  backups: { every: 'never' },
  nomad: { jobs: [WEB_JOB, ...jobs] },
  groups: {
    server: { count: 1, roles: ['consul-server', 'nomad-server'] },
    client: { count: 2, roles: ['nomad-client'], expose: { web }, ...client },
  },
});
const REPLACED = { instanceType: 'c5.xlarge' };

let sandbox: Sandbox;
let domain: Awaited<ReturnType<typeof createDomain>>;

const urlOf = async (endpoint: string) =>
  (await viewOf(sandbox, 'front')).endpoints.find(({ name }) => name === endpoint).url;
const loopback = async (endpoint: string, ...flags: string[]) =>
  (await ok(sandbox.drover(['sandbox', 'forward', await urlOf(endpoint), ...flags]))).trim();
const clients = async () => (await viewOf(sandbox, 'front')).nodes.filter(({ group }) => group === 'client');
const instances = async () => (await clients()).map(({ instanceId }) => instanceId);

beforeAll(async () => {
  sandbox = await startSandbox({ hosts: 'containers' });
  domain = await createDomain(sandbox, 'front', 'example.com');
  await applyThroughApi(sandbox, fileWith({}));
});
afterAll(() => sandbox?.stop());

test('a job of the same file answers through the balancer once the first apply has ended, and in no other way', async () => {
  expect(await ok(sandbox.exec(SERVER, ['curl', '-fsS', '-m', '9', await urlOf('web')]))).toMatch(
    /^web on front-client/,
  );
  const [{ privateIp }] = await clients();
  expect((await sandbox.exec(SERVER, `curl -sS -m 2 ${privateIp}:8080`)).status).toBe(CURL_TIMED_OUT);
  expect(await planOf(sandbox, fileWith({}))).toEqual([]);
});

test('not one request fails while every client is replaced', async () => {
  const before = await instances();
  const answers = await answersDuring(await loopback('web'), () => applyThroughApi(sandbox, fileWith(REPLACED)));
  expect((await instances()).filter((id) => before.includes(id))).toEqual([]);
  console.log(`${answers.length} requests`);
  expect(answers.filter((answer) => !answer.startsWith('web on front-client-'))).toEqual([]);
  expect(new Set(answers).size).toBeGreaterThan(1);
});

test('Traefik routes two jobs by host name, also under TLS, with no node replaced for it', async () => {
  const { sites } = ingress.groups.client.expose;
  const expose = { sites: { ...sites, cidrs: ['203.0.113.0/24'] }, secure: { ...sites, ...domain.fields, port: 443 } };
  const before = await instances();
  await applyThroughApi(sandbox, fileWith({ ...REPLACED, expose }, ingress.nomad.jobs));
  expect(await instances()).toEqual(before);
  const url = await loopback('sites');
  await ok(sandbox.exec(SERVER, 'cat >/tmp/ca.pem', { input: domain.pem }));
  for (const site of ['shop', 'blog']) {
    const curl = `for _ in 1 2 3 4 5 6; do curl -fsS -m 9 --cacert /tmp/ca.pem https://${site}.example.com || exit; done`;
    expect(await eventually(() => sandbox.exec(SERVER, curl), 40)).toBe(`the ${site}\n`.repeat(6));
    await expect.poll(() => askOnce(url, `${site}.example.com`), { timeout: 15_000 }).toBe(`the ${site}\n`);
  }
  expect(await askOnce(url, 'other.example.com')).toBe('failed: 404');
  expect(await askOnce(await loopback('sites', '--from', '198.51.100.1'), 'shop.example.com')).toContain('ECONNRESET');
});

test("a port that nothing serves fails the apply with the balancer's reason", async () => {
  const expose = { web: { ...web, ...domain.fields, targetPort: 9999, healthTimeout: 10 } };
  const body = fileWith({ ...REPLACED, expose }, ingress.nomad.jobs);
  const { failure } = await ended(sandbox, (await sandbox.api('PUT', '/v1/clusters/front', { body })).body);
  expect(failure).toMatchObject({ code: 'TARGET_UNHEALTHY', message: expect.stringContaining('FailedHealthChecks') });
});

test('a delete leaves no balancer and no record, and no right was lacking', async () => {
  const { state } = await ended(sandbox, (await sandbox.api('DELETE', '/v1/clusters/front?deleteVolumes=true')).body);
  const elb = new ElasticLoadBalancingV2(sandbox.aws);
  const [{ LoadBalancers }, { TargetGroups }] = [
    await elb.describeLoadBalancers({}),
    await elb.describeTargetGroups({}),
  ];
  expect([state, LoadBalancers, TargetGroups, await leftovers(sandbox, 'front')]).toEqual(['succeeded', [], [], []]);
  expect(await domain.recordTypes()).toEqual(['NS', 'SOA']);
  expect(await sandbox.denials()).toEqual([]);
});
