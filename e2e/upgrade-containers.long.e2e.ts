import { readFileSync, writeFileSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { parseDocument } from 'yaml';
import { asOperator, eventually, example, ok } from './testing/clusters.ts';
import { CART_TO_STOCK, expectCallAnswered, expectCallRefused, meshJobs, RAW_EXEC } from './testing/mesh.ts';
import { RELEASES } from './testing/releases.ts';
import { addNodes, startOnRelease, type Upgrade } from './testing/upgrade.ts';

const [SERVER, CLIENT] = ['small-server-1', 'small-client-1'];
const FILE = `version: 1
name: small
nomad:
  config: ${JSON.stringify(RAW_EXEC)}
  jobs:
    - file: ../examples/jobs/hello.nomad.hcl
groups:
  server:
    count: 1
    roles: [consul-server, nomad-server, vault-server]
    volumes:
      state: { size: 1, mount: /opt/data }
  client:
    count: 1
    roles: [nomad-client]
    volumes:
      data: { size: 1, mount: /srv/data }
`;
const CONSUL = 'curl -fsS -m 10 --cacert $CONSUL_CACERT -H "X-Consul-Token: $CONSUL_HTTP_TOKEN" $CONSUL_HTTP_ADDR';
const ASK_JOB = `curl -fsS -m 5 "http://$(${CONSUL}/v1/health/service/hello?passing | python3 -c '
import json, sys
print("{Address}:{Port}".format(**json.load(sys.stdin)[0]["Service"]))')/"`;

describe.each(RELEASES)('after an upgrade from release %s, on container hosts', (release) => {
  let user: Upgrade;
  let file: string;
  let backup: string;
  let machines;
  /** Has the tokens that the release handed out, throughout. */
  let on: Awaited<ReturnType<typeof asOperator>>;
  let containers: string;

  const write = (value: string) =>
    ok(on(SERVER, `${CONSUL}/v1/kv/note -X PUT -d ${value}; vault kv put -mount=secret note value=${value}`));
  const runningContainers = () => ok(on(CLIENT, 'docker ps -q --no-trunc'));

  async function expectWorking(value: string) {
    expect(await eventually(() => on(SERVER, ASK_JOB))).toMatch(/^hello from small-client-\d\n$/);
    expect(await ok(on(CLIENT, `${CONSUL}/v1/kv/note?raw`))).toBe(value);
    expect(await ok(on(SERVER, 'vault kv get -mount=secret -field=value note'))).toBe(value);
    expect(await ok(on(SERVER, 'nomad job status -short hello'))).toMatch(/Status += running/);
    expect(await ok(on(CLIENT, 'cat /srv/data/note'))).toBe('on the volume\n');
  }

  beforeAll(async () => {
    user = await startOnRelease(release, 'containers');
    file = user.sandbox.file('small.yaml', FILE);
    await user.oldCli('apply', file, '--yes');
    on = await asOperator(user.sandbox, 'small');
    await write('backed-up');
    await ok(on(CLIENT, 'mountpoint /srv/data; echo on the volume >/srv/data/note'));
    await expectWorking('backed-up');
    backup = (await user.oldCli('backup', 'small')).id;
    [machines, containers] = [await user.machinesOf('small'), await runningContainers()];
    await user.upgrade();
  });
  afterAll(() => user?.sandbox.stop());

  test('the same file disturbs nothing, and the old tokens write and read', async () => {
    for (const cli of [user.newCli, user.oldCli]) expect((await cli('apply', file, '--yes')).changes).toEqual([]);
    await user.expectHealthy(['small'], ['small']);
    await user.newCli('diagnose', 'small');
    await write('written-later');
    await expectWorking('written-later');
    expect([await user.machinesOf('small'), await runningContainers()]).toEqual([machines, containers]);
  });

  test('the old nodes gain bridge networking and the mesh in place, under the running job', async () => {
    const unchanged = readFileSync(file, 'utf8');
    const { changes } = await user.newCli('apply', file, '--yes', '--update-nodes', '--allow-downtime');
    expect(changes.map(({ action, name }) => `${action} ${name}`).sort()).toEqual([
      `restart ${CLIENT}`,
      `restart ${SERVER}`,
    ]);
    expect([await user.machinesOf('small'), await runningContainers()]).toEqual([machines, containers]);
    await expectWorking('written-later');

    const document = parseDocument(unchanged);
    const applyEdited = () => (writeFileSync(file, document.toString()), user.newCli('apply', file, '--yes'));
    for (const job of [{ file: example('jobs/web.nomad.hcl') }, ...meshJobs(CLIENT, CLIENT)])
      document.addIn(['nomad', 'jobs'], job);
    await applyEdited();
    expect(await ok(on(CLIENT, 'curl -fsS -m 5 $DROVER_IP:8080'))).toBe(`web on ${CLIENT}\n`);
    await expectCallRefused(on, CLIENT, CLIENT);
    document.set('consul', { intentions: [CART_TO_STOCK] });
    await applyEdited();
    await expectCallAnswered(on, CLIENT);

    writeFileSync(file, unchanged);
    await user.newCli('apply', file, '--yes');
    await expect.poll(runningContainers, { timeout: 60_000 }).toBe(containers);
    expect(await user.machinesOf('small')).toEqual(machines);
  });

  test('a new client joins the old server, and the old client is replaced with its volume', async () => {
    addNodes(file, 'client', 1);
    await user.oldCli('apply', file, '--yes');
    expect([await user.machinesOf('small'), await runningContainers()]).toMatchObject([machines, containers]);
    expect(await ok(on(SERVER, 'nomad node status'))).toMatch(/small-client-2 .* ready/);

    await user.newCli('replace', 'small', CLIENT, '--yes', '--allow-replace');
    expect((await user.machinesOf('small'))[CLIENT].instanceId).not.toBe(machines[CLIENT].instanceId);
    await expectWorking('written-later');
  });

  test('the old backup brings back the key and the secret, and the job answers', async () => {
    await user.newCli('restore', 'small', '--backup', backup, '--allow-replace', '--yes');
    await expectWorking('backed-up');
    expect((await user.newCli('plan', file)).changes).toEqual([]);
    expect(await user.sandbox.denials()).toEqual([]);
  });
});
