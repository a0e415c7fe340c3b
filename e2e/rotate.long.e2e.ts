import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { applyThroughApi, asOperator, eventually, example, leaks, ok } from './testing/clusters.ts';
import { operate, shrunk } from './testing/joining.ts';
import { RELEASES } from './testing/releases.ts';
import { startOnRelease, type Upgrade } from './testing/upgrade.ts';

// The cluster comes from the oldest release, whose operators hold Drover's own tokens.
const [SERVER, CLIENT] = ['starter-node-1', 'reports-node-1'];
const FILE = {
  name: 'starter',
  groups: { node: { count: 3, roles: ['consul-server', 'nomad-server', 'vault-server'] } },
};
const CONSUL =
  'curl --fail-with-body -sS -m 10 --cacert $CONSUL_CACERT -H "X-Consul-Token: $CONSUL_HTTP_TOKEN" $CONSUL_HTTP_ADDR';
const ASKS = {
  CONSUL_HTTP_TOKEN: 'consul acl token read -self',
  NOMAD_TOKEN: 'nomad acl token self',
  VAULT_TOKEN: 'vault token lookup',
};
const OLD_TLS = '/root/old-tls';

let user: Upgrade;
let on: Awaited<ReturnType<typeof asOperator>>;
let backup: string;
/** The tokens that a leaver has, each with its variable. */
let leaver: string[][];
/** A token that an application has, and that can make no other. */
let writer: string;

const json = async (script: string) => JSON.parse(await ok(on(SERVER, script)));
const containers = () => ok(on(CLIENT, 'docker ps -q --no-trunc'));

async function mustWork(path: string) {
  const { state, failure } = await operate(user.sandbox, 'POST', path);
  expect(state, JSON.stringify(failure)).toBe('succeeded');
  on = await asOperator(user.sandbox, 'starter');
}

async function jobUrl() {
  const [{ Service }] = JSON.parse(
    await eventually(() => on(CLIENT, `${CONSUL}/v1/health/service/hello?passing | grep Port`)),
  );
  const url = `http://${Service.Address}:${Service.Port}/`;
  await ok(on(CLIENT, `curl -fsS ${url}`));
  return url;
}

async function expectLockedOut() {
  await ok(on(SERVER, Object.values(ASKS).join(' && ')));
  for (const [variable, token] of leaver)
    expect((await on(SERVER, `${variable}=${token} ${ASKS[variable]}`)).stderr, variable).toContain('403');
  await ok(on(CLIENT, `CONSUL_HTTP_TOKEN=${writer} consul kv put written/last x`));
}

/** Opens Nomad's RPC with a node's first certificate, and gives what the server says to it. */
const withOldCertificate = () =>
  on(
    SERVER,
    `python3 - <<'END'
import socket, ssl
context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
context.check_hostname, context.verify_mode, context.maximum_version = False, ssl.CERT_NONE, ssl.TLSVersion.TLSv1_2
context.load_cert_chain("${OLD_TLS}/agent.pem", "${OLD_TLS}/agent-key.pem")
plain = socket.create_connection(("127.0.0.1", 4647), 10)
plain.send(b"\\x04")
context.wrap_socket(plain)
END`,
  );

beforeAll(async () => {
  user = await startOnRelease(RELEASES[0], 'containers');
  const { sandbox } = user;
  await applyThroughApi(sandbox, FILE);
  await applyThroughApi(sandbox, shrunk('join-cluster.yaml'));
  on = await asOperator(sandbox, 'starter');
  await ok(on(SERVER, 'nomad job run -detach -', readFileSync(example('jobs/hello.nomad.hcl'), 'utf8')));
  const policy = (name: string, rules: string) =>
    `consul acl policy create -name ${name} -rules '${rules}' >/dev/null; consul acl token create -policy-name ${name} -format json`;
  writer = (await json(policy('writer', 'key_prefix "written/" { policy = "write" }'))).SecretID;
  const { env } = (await sandbox.api('GET', '/v1/credentials/starter')).body;
  leaver = [
    ...Object.keys(ASKS).map((variable) => [variable, env[variable]]),
    ['CONSUL_HTTP_TOKEN', (await json(policy('spare', 'acl = "write"'))).SecretID],
    ['CONSUL_HTTP_TOKEN', (await json('cat /etc/consul.d/drover.json')).acl.tokens.agent],
    ['NOMAD_TOKEN', (await json('nomad acl token create -type management -json')).SecretID],
    ['VAULT_TOKEN', (await json('vault token create -orphan -format json')).auth.client_token],
    ['VAULT_TOKEN', (await json('vault token create -policy default -format json')).auth.client_token],
  ];
  await ok(on(SERVER, `cp -r /etc/nomad.d/tls ${OLD_TLS}; vault kv put -mount=secret note value=backed-up`));
  // This does not wait for the job to be healthy, as a scheduled backup would not.
  backup = (await operate(sandbox, 'POST', 'starter/backups')).id;
  await user.upgrade();
});
afterAll(() => user?.sandbox.stop());

test('rotate --ca locks out every earlier token and certificate, while a job answers and a writer loses nothing', async () => {
  const gossipKeys = async () => [
    ...new Set((await json(`${CONSUL}/v1/operator/keyring`)).flatMap(({ Keys }) => Object.keys(Keys))),
    ...(await ok(on(SERVER, 'nomad operator gossip keyring list'))).match(/\S+=$/gm)!,
  ];
  const [url, tasks, oldKeys] = [await jobUrl(), await containers(), await gossipKeys()];
  await ok(withOldCertificate());
  const loop = `CONSUL_HTTP_TOKEN=${writer}; n=0; until [ -e /run/stop ]; do n=$((n+1)); curl -fs -m 10 ${url} >/dev/null || echo outage; ${CONSUL}/v1/kv/written/$n -X PUT -d x >/dev/null 2>&1 && echo written/$n; sleep 1; done`;
  const writing = on(CLIENT, loop);
  await mustWork('starter/rotate?ca=true').finally(() => user.sandbox.exec(CLIENT, 'touch /run/stop'));

  const acknowledged = (await ok(writing)).trim().split('\n');
  expect(acknowledged).not.toContain('outage');
  expect(acknowledged.length).toBeGreaterThan(10);
  expect(await json(`${CONSUL}/v1/kv/written/?keys`)).toEqual(expect.arrayContaining(acknowledged));
  expect(await containers()).toBe(tasks);
  await eventually(() => on(CLIENT, `${CONSUL}/v1/catalog/node/${CLIENT} | grep _nomad-client-`), 60);
  await expectLockedOut();
  expect((await withOldCertificate()).stderr).toMatch(/UNKNOWN_CA|BAD_CERTIFICATE/);
  const trusted = await ok(on(CLIENT, 'cat $CONSUL_CACERT'));
  expect(trusted).not.toContain(await ok(on(SERVER, `cat ${OLD_TLS}/ca.pem`)));
  const keys = await gossipKeys();
  expect(keys.map((key) => oldKeys.includes(key))).toEqual([false, false]);
  const { env } = (await user.sandbox.api('GET', '/v1/credentials/starter')).body;
  const own = (await json('cat /etc/consul.d/drover.json')).acl.tokens.master;
  expect(env.CONSUL_HTTP_TOKEN).not.toBe(own);
  expect(await leaks(user.sandbox, [own, ...keys, ...Object.keys(ASKS).map((name) => env[name])])).toEqual([]);
});

test('a backup from before it restores and revives none of them, and a new node of the joined cluster runs the job', async () => {
  await ok(on(SERVER, 'vault kv put -mount=secret note value=later'));
  await mustWork(`starter/restore?backup=${backup}&allowReplace=true&allowDowntime=true&deleteVolumes=true`);
  expect(await ok(on(SERVER, 'vault kv get -mount=secret -field=value note'))).toBe('backed-up');
  await mustWork(`reports/nodes/${CLIENT}/replace?allowReplace=true&allowDowntime=true`);
  await expectLockedOut();
  await jobUrl();
  expect(await user.sandbox.denials()).toEqual([]);
});
