import { expect, onTestFinished, test } from 'vitest';
import { createRig, OPEN } from '../testing/rig.ts';
import { simulatedHosts } from './index.ts';

async function setUp() {
  const rig = await createRig(simulatedHosts({ programs: [], bootMilliseconds: 0 }));
  onTestFinished(rig.close);
  return rig;
}

test('every host of a fleet has a key of its own, and gets its own task', async () => {
  const rig = await setUp();
  const hosts = await Promise.all(Array.from({ length: 60 }, () => rig.launch()));
  const outputs = async (tasks: Parameters<typeof rig.send>[0]) =>
    (await rig.outcomesOf(await rig.send(tasks))).map((one) =>
      one.state === 'done' ? one.reply.results[0]!.output : '',
    );

  const keys = await outputs(hosts.map((target) => ({ target, actions: [{ do: 'envelope-key' }] })));
  expect(new Set(keys).size).toBe(60);
  const echoes = await outputs(
    hosts.map(({ instanceId }, index) => ({
      target: { instanceId, envelopeKey: keys[index] },
      actions: [{ do: 'exec', argv: ['cat'], stdin: instanceId, seconds: 1 }],
    })),
  );
  expect(echoes).toEqual(hosts.map((host) => host.instanceId));
});

test('a command with no model fails and says so', async () => {
  const node = await (await setUp()).enroll();
  const { failure } = await node.ask({ do: 'exec', argv: ['uptime'], seconds: 1 });
  expect(failure).toMatchObject({ code: 'COMMAND_FAILED', log: 'Simulated hosts have no model of uptime.\n' });
});

test('a host with no way out installs nothing', async () => {
  const rig = await setUp();
  const node = await rig.enroll();
  await rig.setNetwork(node.instanceId, { ...OPEN, internet: false });
  const { failure } = await node.ask({ do: 'packages', command: 'dockerd', apt: ['docker.io'], dnf: [] });
  expect(failure?.code).toBe('PACKAGES_FAILED');
});
