import { mountUnitName, type Action, type MountAction } from '@drover/core/model';
import { randomUUID } from 'node:crypto';
import { beforeAll, expect, test } from 'vitest';
import { awaitEcho, echoSetting, get, installEcho, startEcho } from '../echo.ts';
import { newId, until, type Rig, type TestNode } from '../rig.ts';
import { exec, file, shell, type Contract } from './fixture.ts';

export const disks: Contract = (real, fixture, isPair) => {
  let rig: Rig, node: TestNode, xen: TestNode;
  beforeAll(() => void ({ rig, node, xen } = fixture()));

  async function attach(to: TestNode, device: string, path: string, snapshot?: string): Promise<MountAction> {
    const volumeId = newId('vol');
    await rig.hosts.createDisk(volumeId, snapshot ? 2 : 1, snapshot);
    await rig.hosts.attachDisk(to.instanceId, volumeId, device);
    const bus = to === node ? 'nvme' : 'xen';
    return { do: 'mount', volumeId, device, bus, path, filesystem: 'xfs', options: ['noatime'], requiredBy: [] };
  }
  const PATH = "/data/my-disk 100% é's\\";
  let data: MountAction, original: MountAction;
  beforeAll(async () => void (await node.run(...installEcho, echoSetting('up'), startEcho)));

  test('a new volume is formatted once, whatever its mount point is called', async () => {
    data = {
      ...(await attach(node, '/dev/sdf', PATH)),
      filesystem: 'ext4',
      formatAs: randomUUID(),
      owner: 'daemon',
      permissions: '0750',
      requiredBy: ['echo-server'],
    };
    const [path] = await node.run(data, file(`${PATH}/kept`, 'precious'), data);
    expect(path).toBe(`/dev/disk/by-id/nvme-Amazon_Elastic_Block_Store_${data.volumeId.replace('-', '')}`);
    expect(await node.read(`${PATH}/kept`)).toBe('precious');
    expect(await rig.hosts.detachDisk(node.instanceId, data.volumeId)).toBe(false);
    if (real)
      expect(await shell(node, 'stat -c %a:%U /data/my*; findmnt -no FSTYPE,OPTIONS /data/my*')).toMatch(
        /^750:daemon\next4 .*noatime/,
      );
  });

  test('a volume that holds anything unexpected is left as it is', async () => {
    const blank = await attach(node, '/dev/sdg', '/blank');
    const codeOf = async (action: Action) => (await node.ask(action)).failure?.code;
    expect(await codeOf({ ...data, formatAs: randomUUID() })).toBe('VOLUME_NOT_BLANK');
    expect(await codeOf({ ...data, formatAs: undefined, filesystem: 'xfs' })).toBe('VOLUME_WRONG_FILESYSTEM');
    expect(await codeOf({ ...blank, path: PATH, formatAs: randomUUID() })).toBe('MOUNT_POINT_TAKEN');
    expect(await codeOf(blank)).toBe('VOLUME_WRONG_FILESYSTEM');
    expect(await node.read(`${PATH}/kept`)).toBe('precious');
    if (!real) return;
    const [disk] = await node.run({ ...blank, do: 'find-disk' });
    await shell(node, `printf '\\125\\252' | dd of=${disk} bs=1 seek=510 conv=fsync`);
    const { failure } = await node.ask({ ...blank, formatAs: randomUUID() });
    expect(failure).toMatchObject({ code: 'VOLUME_NOT_BLANK', message: expect.stringContaining('partition table') });
  });

  test('a new xfs volume is formatted once too', async () => {
    original = { ...(await attach(node, '/dev/sdh', '/original')), formatAs: randomUUID() };
    await node.run(original, file('/original/note', 'copied'), original);
    expect(await node.read('/original/note')).toBe('copied');
  });

  if (isPair)
    test('a snapshot brings its files to another node, found by letter on Xen and grown', async () => {
      if (real) await node.run(exec('sync', '-f', '/original'));
      await rig.hosts.snapshotDisk(original.volumeId, 'snap-1');
      // Containers share a kernel, which already has this UUID mounted.
      const copy = { ...(await attach(xen, '/dev/sdj', '/copy', 'snap-1')), options: ['nouuid'] };
      expect(await xen.run(copy, exec('cat', '/copy/note'))).toEqual(['/dev/xvdj', 'copied']);
      if (real) expect((await xen.run(exec('df', '-BG', '--output=size', '/copy')))[0]).toContain('2G');

      const twin = await attach(xen, '/dev/sdk', '/twin', 'snap-1');
      expect((await xen.ask(twin)).failure?.code).toBe('VOLUME_UUID_TAKEN');
    });

  test('the check sees a unit and a mount stop, and come back', async () => {
    await node.run(file('/etc/drover/node.env', 'DROVER_NODE=probed\n'));
    const look = async () => {
      const [unit, mount] = await node.probe(
        { kind: 'unit', name: 'echo-server.service' },
        { kind: 'mount', path: PATH },
      );
      return [/^ActiveState=active$/m.test(unit.output), mount.status, /^rw( \d+){6}$/.test(mount.output)];
    };
    const both = (verb: string, ...units: string[]) =>
      node.run(...units.map((unit) => exec('systemctl', verb, '--', unit)));
    expect(await look()).toEqual([true, 0, true]);
    await both('stop', 'echo-server.service', mountUnitName(PATH));
    expect(await look()).toEqual([false, 1, false]);
    await both('restart', mountUnitName(PATH), 'echo-server.service');
    expect(await look()).toEqual([true, 0, true]);
  });

  test('mounts and units come back after a reboot, and a task that it cuts short is lost', async () => {
    const endless = get('/200', { until: { status: [404], seconds: 200 } });
    const sent = await rig.send([{ target: node, actions: [file('/tmp/begun', ''), endless] }]);
    await until(() =>
      node.read('/tmp/begun').then(
        () => true,
        () => false,
      ),
    );
    await node.reboot();
    expect(await rig.outcomesOf(sent)).toMatchObject([{ state: 'lost' }]);
    const [answer, kept] = await node.run(awaitEcho('GET'), exec('cat', `${PATH}/kept`));
    expect([answer, kept]).toEqual([expect.stringContaining('GET'), 'precious']);
  });

  test('without its volume a node boots, but what needs the volume does not start', async () => {
    await rig.hosts.stop(node.instanceId);
    expect(await rig.hosts.detachDisk(node.instanceId, data.volumeId)).toBe(true);
    await rig.hosts.start(node.instanceId);
    await until(() => rig.hosts.isUp(node.instanceId));
    expect(await node.read('/original/note')).toBe('copied');
    expect((await node.ask(startEcho)).failure?.code).toBe('UNIT_FAILED');

    await rig.hosts.attachDisk(node.instanceId, data.volumeId, data.device);
    const [, , answer] = await node.run({ ...data, formatAs: undefined }, startEcho, awaitEcho('GET'));
    expect(answer).toContain('GET');
  });

  test('what an unmount stops stays down until it is started again, with the volume or without', async () => {
    const unmount = { do: 'unmount', path: PATH } as const;
    await node.run(unmount, unmount);
    expect((await node.ask(startEcho)).failure?.code).toBe('UNIT_FAILED');
    const back = await node.run(
      { ...data, formatAs: undefined },
      { do: 'start-dependents', path: PATH },
      awaitEcho('GET'),
    );
    expect(back.at(-1)).toContain('GET');
    expect((await node.run(unmount, { do: 'start-dependents' }, awaitEcho('GET'))).at(-1)).toContain('GET');
  });
};
