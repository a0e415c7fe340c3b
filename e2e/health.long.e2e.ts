import { afterAll, beforeAll, expect, test } from 'vitest';
import { applyThroughApi, asOperator, ended, eventually, leaks, ok, planOf, viewOf } from './testing/clusters.ts';
import { ownSecrets } from './testing/own-tokens.ts';
import { startSandbox, type Sandbox } from './testing/sandbox.ts';
import { historyOf } from './testing/upkeep.ts';

const [SERVER, CLIENT, PLAIN] = ['ward-server-1', 'ward-client-1', 'ward-app-1'];

const unit = (name: string, service: string) => ({
  path: `/etc/systemd/system/${name}.service`,
  content: `[Service]\n${service}\n[Install]\nWantedBy=multi-user.target\n`,
});

const fileWith = (size: number) => ({
  name: 'ward',
  groups: {
    server: {
      count: 1,
      roles: ['consul-server', 'nomad-server', 'vault-server'],
      volumes: { state: { size, mount: '/opt/state' } },
    },
    client: { count: 1, roles: ['nomad-client'] },
    app: {
      count: 1,
      volumes: { data: { size: 1, mount: '/srv/data' } },
      cloudInit: {
        writeFiles: [
          unit('app', 'ExecStart=/bin/sleep infinity'),
          unit('setup', 'Type=oneshot\nExecStart=/bin/true'),
          unit('errand', 'ExecStart=/bin/true'),
        ],
        services: ['app', 'setup', 'errand'],
      },
    },
  },
});

let sandbox: Sandbox;
let run;
beforeAll(async () => {
  sandbox = await startSandbox({ hosts: 'containers' });
  await applyThroughApi(sandbox, fileWith(1));
  run = await asOperator(sandbox, 'ward');
});
afterAll(() => sandbox?.stop());

/** Runs one check. Returns the state and the reasons that it has recorded. */
async function check() {
  await sandbox.fireSchedules();
  const { state, health } = await viewOf(sandbox, 'ward');
  return { state, ...Object.fromEntries((health?.problems ?? []).map(({ node = 'all', reason }) => [node, reason])) };
}

async function repair() {
  const { kind, state, events } = await ended(sandbox, (await historyOf(sandbox, 'ward'))[0]);
  expect(kind).toBe('repair');
  return { state, said: events.map(({ message }) => message).join('\n') };
}

const instances = async () => (await viewOf(sandbox, 'ward')).nodes.map(({ instanceId }) => instanceId);
const clientIsReady = () => eventually(() => run(SERVER, `nomad node status | grep ${CLIENT} | grep -w ready`), 30);

test('a sound cluster is seen with three commands, and units that have done their work are no fault', async () => {
  await ok(run(SERVER, 'vault kv put -mount=secret kept word=patience'));
  const before = (await sandbox.commands()).length;
  await ok(sandbox.drover(['sandbox', 'check']));
  expect((await sandbox.commands()).length - before).toBe(3);
  const status = await ok(sandbox.drover(['status', 'ward']));
  expect(status).toContain('ward is ready');
  expect(status.match(/ready +healthy +\d{4}-\S+Z/g)).toHaveLength(3);
  const { env } = (await sandbox.api('GET', '/v1/credentials/ward')).body;
  const { consul, nomad, vault } = await ownSecrets(sandbox, 'ward');
  expect(await leaks(sandbox, [consul, nomad, vault, env.CONSUL_HTTP_TOKEN, env.NOMAD_TOKEN, env.VAULT_TOKEN])).toEqual(
    [],
  );
});

test('a stopped agent, a sealed Vault, a lost mount and a failed unit are found by one check, and mended', async () => {
  await ok(run(CLIENT, 'systemctl stop nomad'));
  await ok(run(SERVER, 'vault operator seal'));
  await ok(run(PLAIN, 'echo mine >/srv/data/file; umount /srv/data; systemctl kill --signal=KILL app'));
  expect(await check()).toEqual({
    state: 'degraded',
    all: 'Vault has no active server.',
    // Nomad ends with status 1 when it is stopped.
    [CLIENT]: 'nomad.service has failed',
    [SERVER]: 'Vault is sealed',
    [PLAIN]: 'its volume data at /srv/data is not mounted; app.service has failed',
  });
  const { state, said } = await repair();
  expect(state, said).toBe('succeeded');
  expect(await ok(run(SERVER, 'vault kv get -mount=secret -field=word kept'))).toBe('patience');
  expect(await ok(run(PLAIN, 'cat /srv/data/file; systemctl is-active app'))).toBe('mine\nactive\n');
  await clientIsReady();
  expect(await check()).toEqual({ state: 'ready' });
});

test('an agent that crashes in a loop is started in vain, and then mended by a reboot', async () => {
  const before = await instances();
  // What is under /run does not outlive a reboot.
  const folder = '/run/systemd/system/nomad.service.d';
  const crash = `mkdir -p ${folder}; printf '[Service]\\nExecStart=\\nExecStart=/bin/false\\n' >${folder}/crash.conf`;
  await ok(run(CLIENT, `${crash}; systemctl daemon-reload; systemctl restart nomad || true`));
  const ill = { state: 'degraded', [CLIENT]: 'nomad.service keeps crashing' };
  await eventually(() => run(CLIENT, '(($(systemctl show --value -p NRestarts nomad) >= 3))'));
  expect(await check()).toEqual(ill);
  expect(await repair()).toEqual({ state: 'failed', said: expect.stringContaining('Starting what is down on') });
  expect(await check()).toEqual(ill);
  expect(await repair()).toEqual({ state: 'succeeded', said: expect.stringContaining(`Rebooting ${CLIENT}`) });
  await clientIsReady();
  expect([(await viewOf(sandbox, 'ward')).state, await instances()]).toEqual(['ready', before]);
});

test('a full state volume is reported with the edit that grows it, and that edit mends it', async () => {
  const fill = 'fallocate -l $(($(df --output=avail -B1 /opt/state | tail -n 1) - 2000000)) /opt/state/ballast';
  await ok(run(SERVER, `${fill}; cat /dev/zero >/opt/state/rest || true`));
  expect(await check()).toMatchObject({
    state: 'degraded',
    [SERVER]: expect.stringMatching(
      /volume state .* (99|100)% full .* set groups.server.volumes.state.size to 2 and apply/,
    ),
  });
  await ended(sandbox, (await historyOf(sandbox, 'ward'))[0]);
  expect((await planOf(sandbox, fileWith(1))).join()).toContain(`health ${SERVER}`);
  await applyThroughApi(sandbox, fileWith(2));
  await ok(
    run(SERVER, 'consul kv put after growth; vault kv put -mount=secret after word=growth; nomad var put after a=b'),
  );
  expect(await check()).toEqual({ state: 'ready' });
  expect(await sandbox.denials()).toEqual([]);
});
