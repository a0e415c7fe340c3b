import { randomBytes, randomUUID } from 'node:crypto';
import { beforeAll, expect, test } from 'vitest';
import type { Rig, TestNode } from '../rig.ts';
import { AWKWARD, exec, file, shell, type Contract } from './fixture.ts';

export const tasks: Contract = (real, fixture, isPair) => {
  let rig: Rig, node: TestNode, xen: TestNode;
  beforeAll(() => void ({ rig, node, xen } = fixture()));

  test('text stays text in files, arguments, variables and input', async () => {
    const path = `/srv/-a b/it's $HOME*`;
    const outputs = await node.run(
      file(path, AWKWARD),
      exec('cat', path),
      exec('echo', AWKWARD),
      { ...exec('printenv', 'argv'), env: { argv: AWKWARD } },
      { ...exec('cat'), stdin: AWKWARD },
    );
    expect(outputs).toEqual(['', AWKWARD, `${AWKWARD}\n`, `${AWKWARD}\n`, AWKWARD]);
    const { results } = await node.ask({ do: 'remove', path: '/srv/-a b' }, { ...exec('cat', path), mayFail: true });
    expect(results[1]).toEqual({ status: 1, output: expect.stringContaining('No such file') });
  });

  test('a task stops at the first failure, and tells why', async () => {
    const reply = await node.ask(exec('echo', 'one'), exec('cat', '/absent'), file('/tmp/never', ''));
    expect(reply).toEqual({
      results: [{ status: 0, output: 'one\n' }],
      failure: {
        code: 'COMMAND_FAILED',
        message: 'cat ended with status 1.',
        log: 'cat: /absent: No such file or directory\n',
      },
    });
    await expect(node.read('/tmp/never')).rejects.toThrow('No such file');
  });

  test('large tasks and replies go through the bucket, and no secret can be read on the way', async () => {
    const secret = randomBytes(150_000).toString('hex');
    expect(await node.run({ ...exec('cat'), stdin: secret })).toEqual([secret]);
    expect([...rig.objects.keys()].map((name) => name.split('.')[1])).toEqual(['task', 'reply']);
    const seen = [...rig.runCommand.commands.values()].map(({ parameters, endings }) =>
      JSON.stringify([parameters, [...endings]]),
    );
    expect([...seen, Buffer.concat([...rig.objects.values()])].join()).not.toContain(secret.slice(0, 32));
  });

  if (isPair)
    test.each([
      ['in the clear', false, 10],
      ['through the bucket', true, 40_000],
    ])('two nodes that share a command %s each run their own task', async (_, sealed, bytes) => {
      const [nodes, padding] = [[node, xen], file('/tmp/padding', randomBytes(bytes).toString('hex'))];
      const sent = await rig.send(
        nodes.map((one) => ({
          target: sealed ? one : { instanceId: one.instanceId },
          actions: [padding, file('/tmp/own', `${one.instanceId} ${sealed}`)],
        })),
      );
      expect(sent).toHaveLength(1);
      await rig.outcomesOf(sent);
      for (const one of nodes) expect(await one.read('/tmp/own')).toBe(`${one.instanceId} ${sealed}`);
    });

  test('a reply that is too large for the enroll document is an error, not cut short', async () => {
    await node.run(file('/tmp/large', randomBytes(40_000).toString('hex')));
    const reply = await rig.ask({ instanceId: node.instanceId }, [exec('cat', '/tmp/large')]);
    expect(reply.failure?.code).toBe('REPLY_TOO_LARGE');
  });

  if (isPair)
    test("a node cannot open another's task", async () => {
      const reply = await rig.ask({ ...node, envelopeKey: xen.envelopeKey }, [exec('true')]);
      expect(reply.failure).toMatchObject({ code: 'SCRIPT_FAILED', log: expect.stringContaining('Error decrypting') });
    });

  test('a command that is delivered again repeats its reply, not its work', async () => {
    const sent = await rig.send([{ target: node, actions: [file('/tmp/twice', 'first')] }]);
    await rig.outcomesOf(sent);
    await node.run(file('/tmp/twice', 'second'));
    const command = rig.runCommand.commands.get(sent[0]!.commandId)!;
    const again = await rig.hosts.run(node.instanceId, command);
    expect(again.stdout).toBe(command.endings.get(node.instanceId)?.stdout);
    expect(await node.read('/tmp/twice')).toBe('second');
  });

  test('a task that arrives after its deadline does nothing', async () => {
    rig.clock.now = () => Date.now() - 3_600_000;
    const reply = await node.ask(file('/tmp/late', '')).finally(() => (rig.clock.now = Date.now));
    expect(reply).toMatchObject({ results: [], failure: { code: 'TASK_EXPIRED' } });
    await expect(node.read('/tmp/late')).rejects.toThrow('No such file');
  });

  if (!real) return;

  test('files and folders get their mode and owner, or the task fails', async () => {
    await node.run(
      { do: 'directory', path: '/opt/a/b', mode: '2750', owner: 'daemon' },
      { do: 'file', path: '/opt/a/b/secret', content: 'x', mode: '0640', owner: 'root:daemon' },
      { do: 'file', path: '/opt/a/b/tool', content: 'x', mode: '0755', owner: '7:8' },
    );
    const listing = await shell(node, 'cd /opt/a; stat -c %a:%u:%g . b b/*; ls -A b');
    expect(listing).toBe('755:0:0\n2750:1:1\n640:0:1\n755:7:8\nsecret\ntool\n');
    const unowned = await node.ask({ do: 'file', path: '/opt/a/c', content: '', mode: '0600', owner: 'nosuch' });
    expect(unowned.failure?.code).toBe('OWNER_NOT_SET');
    const blocked = await node.ask(file('/opt/a/b/tool/inside', ''));
    expect(blocked.failure).toMatchObject({ code: 'ACTION_FAILED', log: expect.stringContaining('/opt/a/b/tool') });
    expect(await shell(node, 'ls -A /opt/a')).toBe('b\n');
  });

  test('secrets are in no process list, and a command that hangs is ended', async () => {
    const secret = randomUUID();
    const [all] = await node.run({
      ...exec('sh', '-c', 'cat /proc/[0-9]*/cmdline; true'),
      env: { TOKEN: secret },
      stdin: secret,
    });
    expect(all).toContain('cmdline');
    expect(all).not.toContain(secret);
    expect((await node.ask({ ...exec('sleep', '60'), seconds: 1 })).failure?.code).toBe('COMMAND_TIMED_OUT');
  });

  test('tasks that change the node take turns', async () => {
    const alone = exec('sh', '-c', 'mkdir /tmp/turn && sleep 0.3 && rmdir /tmp/turn');
    expect(await Promise.all([node.run(alone), node.run(alone)])).toEqual([[''], ['']]);
  });
};
