import { EC2 } from '@aws-sdk/client-ec2';
import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { applyThroughApi, asOperator, eventually, example, leftovers, ok, viewOf } from './testing/clusters.ts';
import { storeSecrets } from './testing/by-hand.ts';
import { consulContents, nomadContents } from './testing/contents.ts';
import { leave, operate, shrunk } from './testing/joining.ts';
import { startSandbox, type Sandbox } from './testing/sandbox.ts';

const PRIMARY = 'starter-node-1';
const HELLO = readFileSync(example('jobs/hello.nomad.hcl'), 'utf8');
const SOON = { timeout: 90_000, interval: 1000 };

const primary = (ingress = []) => ({
  ...shrunk('starter.yaml'),
  groups: { node: { count: 1, roles: ['consul-server', 'nomad-server'], ingress } },
});

let sandbox: Sandbox;
let on, before;
const asker = (program: string, address: string, token: string) => async (path: string) =>
  JSON.parse(
    await ok(
      on(PRIMARY, `curl -fsS --cacert $CONSUL_CACERT -H "X-${program}-Token: $${token}" $${address}'/v1/${path}'`),
    ),
  );
const askConsul = asker('Consul', 'CONSUL_HTTP_ADDR', 'CONSUL_HTTP_TOKEN');
const askNomad = asker('Nomad', 'NOMAD_ADDR', 'NOMAD_TOKEN');
const nodesOf = (query: string) => async () =>
  (await askConsul(`health/service/hello?passing${query}`)).map(({ Node }) => Node.Node);
const logins = async () => (await askConsul('acl/tokens')).filter(({ AuthMethod }) => AuthMethod);

async function contents() {
  const Filters = [{ Name: 'tag:drover:cluster', Values: ['starter'] }];
  const { SecurityGroups } = await new EC2(sandbox.aws).describeSecurityGroups({ Filters });
  const { tokens, ...consul } = await consulContents(askConsul);
  // The rotation below gives the primary's own agents, and Drover, new tokens.
  const owners = tokens
    .map((token) => token.replace(/^\S+ | \S+$|\(\w+\)/g, '').replace('Master Token', "Drover's own"))
    .sort();
  return {
    consul,
    owners,
    nomad: await nomadContents(askNomad),
    rules: SecurityGroups.map((one) => one.IpPermissions),
  };
}

beforeAll(async () => {
  sandbox = await startSandbox({ hosts: 'containers' });
  await applyThroughApi(sandbox, primary());
  on = await asOperator(sandbox, 'starter');
  before = await contents();
  await Promise.all(['federation.yaml', 'join-cluster.yaml'].map((name) => applyThroughApi(sandbox, shrunk(name))));
});
afterAll(() => sandbox?.stop());

test('a job sent to the primary with -region runs in the secondary, and Consul answers across datacenters', async () => {
  await ok(on(PRIMARY, 'nomad job run -region west -detach -', HELLO));
  await expect.poll(nodesOf('&dc=west'), SOON).toEqual(['west-node-1']);
  await eventually(() => on(PRIMARY, 'getent hosts hello.service.west.consul'), 30);
  await eventually(() => on('west-node-1', 'getent hosts consul.service.dc1.consul'), 30);
  expect(await ok(on('west-node-1', 'nomad job status hello'))).toContain('running');
  expect(Object.keys((await sandbox.api('GET', '/v1/credentials/west')).body.env).join()).not.toContain('TOKEN');
});

test("a joined cluster's client runs the primary's job, with a workload identity", async () => {
  await ok(on(PRIMARY, 'nomad job run -detach -', HELLO));
  await expect.poll(nodesOf(''), SOON).toEqual(['reports-node-1']);
});

test('both keep working when the primary replaces its CA and its tokens, and they restart', async () => {
  const { state, failure } = await operate(sandbox, 'POST', 'starter/rotate?ca=true&allowDowntime=true');
  expect(state, JSON.stringify(failure)).toBe('succeeded');
  expect((await on('west-node-1', 'nomad acl token self')).stderr).toContain('403');
  on = await asOperator(sandbox, 'starter');
  await ok(on(PRIMARY, 'nomad namespace apply later'));
  await eventually(() => on('west-node-1', 'nomad namespace list | grep later'), 60);
  await ok(on(PRIMARY, 'nomad namespace delete later'));
  // A Nomad client that restarts under a job can lose track of the job's Consul token, which its leaving must revoke.
  await Promise.all(
    ['west-node-1', 'reports-node-1'].map((node) => ok(sandbox.exec(node, 'systemctl restart consul nomad'))),
  );
  for (const [query, node] of [
    ['&dc=west', 'west-node-1'],
    ['', 'reports-node-1'],
  ]) {
    await eventually(() => on(node, 'consul catalog nodes -datacenter dc1 && nomad node status -region global'), 60);
    await expect.poll(nodesOf(query), SOON).toEqual([node]);
  }
  expect(await logins()).not.toEqual([]);
});

test('the primary cannot be deleted before them, and is as it was after them', async () => {
  const refused = await sandbox.drover(['delete', 'starter', '--yes']);
  expect(refused.stderr).toContain('joined by reports, west');
  await Promise.all(['west', 'reports'].map((name) => leave(sandbox, name)));
  await ok(on(PRIMARY, 'nomad job stop -purge -detach hello'));
  await expect.poll(contents, { ...SOON, timeout: 30_000 }).toEqual(before);
  expect((await askNomad('agent/members')).Members.map(({ Name }) => Name)).toEqual([`${PRIMARY}.global`]);
  expect([...(await leftovers(sandbox, 'west')), ...(await leftovers(sandbox, 'reports'))]).toEqual([]);
  expect(await sandbox.denials()).toEqual([]);
});

test('a cluster federates with the primary as one of another stack would, through `credentials --joining`', async () => {
  const ports = [
    ['tcp', '8300-8302'],
    ['udp', 8302],
    ['tcp', '4647-4648'],
    ['udp', 4648],
  ];
  await applyThroughApi(
    sandbox,
    primary(ports.map(([protocol, ports]) => ({ protocol, ports, cidrs: ['172.31.0.0/16'] }))),
  );
  const { env } = JSON.parse(
    await ok(sandbox.drover(['credentials', 'starter', '--joining', '--json', '--dir', sandbox.directory])),
  );
  const [edge, { nodes }] = [shrunk('federation-foreign.yaml'), await viewOf(sandbox, 'starter')];
  edge.consul.federation.datacenter = 'dc1';
  for (const program of ['consul', 'nomad']) {
    const read = (name: string) => readFileSync(env[`DROVER_${program.toUpperCase()}_${name}`], 'utf8');
    const values = { ca: read('CA'), caKey: read('CA_KEY'), gossipKey: read('GOSSIP_KEY'), token: read('TOKEN') };
    edge[program].federation.addresses = [nodes[0].privateIp];
    await storeSecrets(sandbox, 'edge', edge[program].federation, values);
  }
  await applyThroughApi(sandbox, edge);
  expect(await askConsul('catalog/nodes?dc=edge')).toMatchObject([{ Node: 'edge-node-1' }]);
  expect(await askNomad('nodes?region=edge')).toMatchObject([{ Name: 'edge-node-1', Status: 'ready' }]);
  expect(await sandbox.denials()).toEqual([]);
});
