import type { Action } from '@drover/core/model';
import { beforeAll, expect, test } from 'vitest';
import { awaitEcho, ECHO_PORT, echoSetting, get, installEcho, startEcho } from '../echo.ts';
import { OPEN, type Rig, type TestNode } from '../rig.ts';
import { AWKWARD, type Contract } from './fixture.ts';

export const units: Contract = (_real, fixture, isPair) => {
  let rig: Rig, node: TestNode, xen: TestNode;
  beforeAll(() => void ({ rig, node, xen } = fixture()));

  test('a changed file restarts or reloads its unit, also in a later task', async () => {
    await node.run(...installEcho, echoSetting('one'), startEcho, awaitEcho('one'));
    const [, , same] = await node.run(echoSetting('two'), startEcho, get('/200'));
    expect(same).toContain('one');
    const [, , unchanged] = await node.run(echoSetting('two', 'restart'), startEcho, get('/200'));
    expect(unchanged).toContain('one');
    await node.run(echoSetting('three', 'restart'));
    expect((await node.run(startEcho, awaitEcho('three')))[1]).toContain('three');
    expect((await node.run(echoSetting('four', 'reload'), startEcho, awaitEcho('four')))[2]).toContain('four');
  });

  test('http sends headers and a body, and reports any status', async () => {
    const put = get('/409', { method: 'PUT', headers: { 'X-Token': 'a "b"' }, body: `@${AWKWARD}` });
    const nobody = { ...get('/'), url: 'http://127.0.0.1:8098/' };
    const { results } = await node.ask(put, get('/200', { discardBody: true }), nobody);
    expect(results.map(({ status }) => status)).toEqual([409, 200, 0]);
    expect(JSON.parse(results[0]!.output)).toEqual(['four', 'PUT', 'a "b"', `@${AWKWARD}`]);
    expect(results[1]?.output).toBe('');
  });

  test('an unexpected status fails the task, without the query or a successful body', async () => {
    const refused = await node.ask(get('/403?token=secret', { expect: [200] }));
    const message = `GET http://127.0.0.1:${ECHO_PORT}/403 answered 403.`;
    expect(refused.failure).toEqual({ code: 'HTTP_FAILED', message, log: expect.stringContaining('four') });
    expect((await node.ask(get('/200', { expect: [404] }))).failure?.log).toBe('');
  });

  test('http asks again until the text is there often enough', async () => {
    const twice = { status: [200], contains: { text: 'a.*', times: 2 }, seconds: 120 };
    await node.run(echoSetting('a.* ab', 'reload'), startEcho, awaitEcho('ab'));
    const waiting = node.run(get('/200', { until: twice }));
    await node.run(get('/200'), echoSetting('a.* a.*', 'reload'), startEcho);
    expect((await waiting)[0]).toContain('a.* a.*');
  });

  if (isPair)
    test('another node is reached by a name in /etc/hosts, if the firewall allows', async () => {
      const names = (name: string): Action => ({
        do: 'hosts',
        block: 'peers',
        entries: [{ ip: node.privateIp, name }],
      });
      const { results } = await xen.ask(names('old.test'), names('peer.test'), get('/200', {}, 'peer.test'));
      expect(results[2]?.status).toBe(200);
      expect(await xen.read('/etc/hosts')).not.toContain('old.test');
      await rig.setNetwork(node.instanceId, { ...OPEN, ingress: [] });
      expect((await xen.ask(get('/200', {}, 'peer.test'))).results[0]?.status).toBe(0);
    });

  test('a unit that does not start fails the task with its journal', async () => {
    const { failure } = await xen.ask(...installEcho, echoSetting('broken', 'restart'), startEcho);
    expect(failure).toMatchObject({ code: 'UNIT_FAILED', log: expect.stringContaining('the setting is broken') });
    const [journal] = await xen.run({ do: 'logs', units: ['echo-server'], lines: 20 });
    expect(journal).toContain('the setting is broken');
    expect((await xen.ask({ do: 'unit', name: 'absent', state: 'started' })).failure?.code).toBe('UNIT_FAILED');
    await xen.run({ do: 'unit', name: 'absent', state: 'stopped' }, { ...startEcho, state: 'stopped' } as Action);
  });
};
