import { EC2 } from '@aws-sdk/client-ec2';
import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { applyThroughApi, ec2ChangesDuring, ended, planOf, viewOf } from './testing/clusters.ts';
import { busyboxJob } from './testing/nomad.ts';
import { startSandbox, type Sandbox } from './testing/sandbox.ts';

let sandbox: Sandbox;
beforeAll(async () => void (sandbox = await startSandbox({ hosts: 'simulated' })));
afterEach(() => sandbox.clearFaults());
afterAll(() => sandbox?.stop());

const put = (body: { name: string }, query = '') => sandbox.api('PUT', `/v1/clusters/${body.name}${query}`, { body });
const steps = ({ events }) =>
  events.map(({ message }) => message).filter((line) => /^(Re\w+|Adding|Draining) \w+-/.test(line));

async function terminate(cluster: string, ...names: string[]) {
  const nodes = (await viewOf(sandbox, cluster)).nodes.filter(({ name }) => names.includes(name));
  await new EC2(sandbox.aws).terminateInstances({ InstanceIds: nodes.map(({ instanceId }) => instanceId) });
}

/** Can be placed only while both clients are eligible, and starts only if it can log in to Consul. */
const onBothClients = (id: string) => ({
  content: busyboxJob(id, 'true', {
    group: `count = 2\nconstraint {\noperator = "distinct_hosts"\nvalue = "true"\n}\nservice {\nname = "${id}"\n}`,
  }),
});

describe('three servers and two clients', () => {
  const file = (server: object = {}, client: object = {}, more: object = {}) => ({
    name: 'trio',
    groups: {
      server: { count: 3, roles: ['consul-server', 'nomad-server'], ...server },
      client: { count: 2, roles: ['nomad-client'], ...client },
    },
    ...more,
  });
  beforeAll(() => applyThroughApi(sandbox, file()));

  test('go back to work when a roll is abandoned after they have left', async () => {
    const changed = { instanceType: 'c5.xlarge' };
    for (const [index, abandoned] of [file(changed), file({}, changed)].entries()) {
      await sandbox.addFault({ kind: 'error', action: 'TerminateInstances', code: 'OperationNotPermitted', times: 99 });
      expect((await ended(sandbox, (await put(abandoned)).body)).failure.step).toBe('Retire instances');
      await sandbox.clearFaults();
      const back = file({}, {}, { nomad: { jobs: [onBothClients(`job${index}`)] } });
      const calls = await ec2ChangesDuring(sandbox, () => applyThroughApi(sandbox, back));
      expect(calls).not.toContain('RunInstances');
    }
  });

  test('restart only the clients, and drain none, for the CSI plugin', async () => {
    const operation = await applyThroughApi(sandbox, file({}, {}, { nomad: { csi: { ebs: {} } } }));
    expect(steps(operation)).toEqual([1, 2].map((n) => `Restarting trio-client-${n}: nomad.csi.ebs changed`));
    await applyThroughApi(sandbox, file());
  });

  test('refuse another datacenter or region, and a file with no servers', async () => {
    const refused = async (body) => (await put(body)).body.problems.map(({ path }) => path.join('.'));
    const renamed = file({}, {}, { consul: { datacenter: 'dc2' }, nomad: { region: 'eu' } });
    expect(await refused(renamed)).toEqual(['consul.datacenter', 'nomad.region']);
    expect(await refused({ name: 'trio', groups: { app: { count: 1 } } })).toEqual(['groups']);
  });

  test('lose a dead server and a dead client for good, and are replaced before they shrink to one', async () => {
    await applyThroughApi(sandbox, file({ count: 5 }, { count: 3 }));
    await terminate('trio', 'trio-server-5', 'trio-client-3');
    const smaller = file({ count: 1, instanceType: 'c5.xlarge' });
    expect(steps(await applyThroughApi(sandbox, smaller)).map((line) => line.split(':')[0])).toEqual([
      expect.stringMatching(/^Removing .*trio-server-5/),
      'Replacing trio-server-1',
      ...Array(3).fill(expect.stringMatching(/^Removing trio-server-[234]$/)),
    ]);
    await applyThroughApi(sandbox, file({ instanceType: 'c5.xlarge' }));
  });

  test('are left alone once two of the servers are gone', async () => {
    await terminate('trio', 'trio-server-1', 'trio-server-2');
    expect((await put(file())).body.problems).toMatchObject([{ hint: expect.stringContaining('drover restore') }]);
  });
});

test('Nomad joins a running Consul, and clients follow lone servers to new addresses', async () => {
  const volumes = { state: { size: 1, mount: '/state' } };
  const file = (more: object, id?: string) => ({
    name: 'lone',
    groups: {
      consul: { count: 1, roles: ['consul-server'], volumes, ...more },
      ...(id && {
        nomad: { count: 1, roles: ['nomad-server'], volumes, ...more },
        client: { count: 2, roles: ['nomad-client'] },
      }),
    },
    ...(id && { nomad: { jobs: [onBothClients(id)] } }),
  });
  await applyThroughApi(sandbox, file({}));
  await applyThroughApi(sandbox, file({}, 'first'));
  const moved = file({ instanceType: 'c5.xlarge' }, 'second');
  expect((await put(moved)).body.hint).toContain('--allow-downtime');
  await applyThroughApi(sandbox, moved, '?allowDowntime=true');
  expect(await planOf(sandbox, moved)).toEqual([]);
});

test('no call was denied', async () => expect(await sandbox.denials()).toEqual([]));
