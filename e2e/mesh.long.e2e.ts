import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { applyThroughApi, asOperator, eventually, ok, planOf, reboot, viewOf } from './testing/clusters.ts';
import { CART_TO_STOCK, expectCallAnswered, expectCallRefused, inTask, meshJobs, RAW_EXEC } from './testing/mesh.ts';
import { startSandbox, type Sandbox } from './testing/sandbox.ts';

const [SERVER, FIRST, SECOND] = ['mesh-server-1', 'mesh-client-1', 'mesh-client-2'];
const WEB = readFileSync(new URL('../examples/jobs/web.nomad.hcl', import.meta.url), 'utf8');

/** The VPC has the block that Nomad's bridge would take by default. */
const fileWith = (intentions: object[]) => ({
  name: 'mesh',
  network: { create: { cidr: '172.26.0.0/16', zones: 1 } },
  consul: { intentions },
  nomad: { config: RAW_EXEC, jobs: [{ content: WEB }, ...meshJobs(FIRST, SECOND)] },
  groups: {
    server: { count: 1, roles: ['consul-server', 'nomad-server'] },
    client: { count: 2, roles: ['nomad-client'], volumes: { docker: { size: 1, mount: '/var/lib/docker' } } },
  },
});

let sandbox: Sandbox;
let on: Awaited<ReturnType<typeof asOperator>>;

beforeAll(async () => {
  sandbox = await startSandbox({ hosts: 'containers' });
  await applyThroughApi(sandbox, fileWith([]));
  on = await asOperator(sandbox, 'mesh');
});
afterAll(() => sandbox?.stop());

test("containers on Nomad's bridge and on Docker's find a job by name, on their own node too", async () => {
  expect(await ok(on(FIRST, 'ip -br -4 address show nomad'))).toContain('192.168.224.1/20');
  for (const node of [FIRST, SECOND]) {
    const wget = `wget -T 3 -qO- ${node}.node.consul:8080`;
    for (const command of [inTask('server', wget), `docker run --rm busybox:1.37 ${wget}`])
      if (node === FIRST) expect(await ok(on(FIRST, command))).toBe(`web on ${FIRST}\n`);
      // No rule opens a static port between clients, and a bridge gives no way around that.
      else expect((await on(FIRST, command)).stderr).toContain('timed out');
  }
});

test("a client keeps a reserve, and Docker's data on a volume that jobs are not offered", async () => {
  const node = JSON.parse(await ok(on(FIRST, 'nomad node status -self -json')));
  expect(node.ReservedResources).toMatchObject({ Cpu: { CpuShares: 200 }, Memory: { MemoryMB: 819 } });
  expect(node.HostVolumes ?? {}).toEqual({});
  expect(await ok(on(FIRST, 'findmnt -no SOURCE -T "$(docker info -f {{.DockerRootDir}})/image"'))).toMatch(
    /^\/dev\/nvme/,
  );
});

/** The CA in the settings that Nomad has made for Envoy. */
async function sidecarCa(): Promise<string> {
  const envoy = await eventually(() =>
    on(FIRST, 'cat /var/lib/nomad/alloc/*/connect-proxy-cart/secrets/envoy_bootstrap.json'),
  );
  const [agent] = JSON.parse(envoy).static_resources.clusters;
  return agent.tls_context.common_tls_context.validation_context.trusted_ca.inline_string;
}

async function expectGrpcTrusted() {
  const socket = '$(ls /var/lib/nomad/alloc/*/alloc/tmp/consul_grpc.sock)';
  const connect = `cat >/tmp/ca; openssl s_client -unix ${socket} -CAfile /tmp/ca -verify_return_error </dev/null`;
  expect(await ok(on(FIRST, connect, await sidecarCa()))).toMatch(/subject=CN=client.dc1.consul[^]*Verification: OK/);
}

test('the settings that Nomad makes for Envoy trust the CA by which the gRPC port speaks TLS', expectGrpcTrusted);

test('one job reaches another on a second node only while the file has the intention', async () => {
  await expectCallRefused(on, FIRST, SECOND);
  expect(await planOf(sandbox, fileWith([CART_TO_STOCK]))).toEqual([
    'update cluster mesh',
    'create intention cart to stock',
  ]);
  await applyThroughApi(sandbox, fileWith([CART_TO_STOCK]));
  await expectCallAnswered(on, FIRST);

  await ok(on(SERVER, 'consul intention create by hand'));
  await applyThroughApi(sandbox, fileWith([]));
  await expectCallRefused(on, FIRST, SECOND);
  await ok(on(SERVER, 'consul intention check by hand'));

  await applyThroughApi(sandbox, fileWith([{ source: '*', destination: 'stock' }]));
  await expectCallAnswered(on, FIRST);
});

test('a new CA reaches the sidecars, and the tasks beside them keep running', async () => {
  const [before, containers] = [await sidecarCa(), await ok(on(FIRST, 'docker ps -q'))];
  await ok(sandbox.drover(['rotate', 'mesh', '--ca', '--yes', '--allow-downtime']));
  on = await asOperator(sandbox, 'mesh');
  await expect.poll(sidecarCa, { timeout: 30_000 }).not.toBe(before);
  await expectGrpcTrusted();
  await expectCallAnswered(on, FIRST);
  expect(await ok(on(FIRST, 'docker ps -q'))).toBe(containers);
});

test('the bridge and the mesh come back after a reboot', async () => {
  const { nodes } = await viewOf(sandbox, 'mesh');
  await reboot(
    sandbox,
    nodes.filter(({ name }) => name === FIRST),
  );
  expect(await eventually(() => on(FIRST, 'curl -fsS -m 3 $DROVER_IP:8080'))).toBe(`web on ${FIRST}\n`);
  await expectCallAnswered(on, FIRST);
  expect(await sandbox.denials()).toEqual([]);
});
