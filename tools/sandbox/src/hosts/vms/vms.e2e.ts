import { parseSpec } from '@drover/core/cluster-file';
import { mountUnitName, type MountAction } from '@drover/core/model';
import { nodeUserData } from '@drover/core/user-data';
import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { startMirror, type Mirror } from '../../mirror/mirror.ts';
import { execute } from '../../programs/execute.ts';
import type { RealHosts } from '../hosts.ts';
import { exec, file, shell } from '../testing/contract/fixture.ts';
import { describeContract } from '../testing/contract/suite.ts';
import { createRig, newId, type Rig, type TestNode } from '../testing/rig.ts';
import { vmHosts } from './index.ts';

const root = { volumeId: newId('vol'), sizeGiB: 8 };
const swapDisk = { volumeId: newId('vol'), device: '/dev/sdp' };
// These are the two ways to get swap that docs/reference/user-data.md gives.
const cloudInit = {
  parts: [{ content: '#cloud-config\nswap: { filename: /swap.img, size: 64M }' }],
  mounts: [[swapDisk.device, 'none', 'swap']],
  runcmd: [`mkswap ${swapDisk.device}`],
};

let mirror: Mirror, hosts: RealHosts, rig: Rig, node: TestNode;

const gibAt = async (path: string) => parseInt((await shell(node, `df -BG --output=size ${path} | tail -n 1`))!);

async function attach(device: string, path: string, snapshot?: string): Promise<MountAction> {
  const volumeId = newId('vol');
  await hosts.createDisk(volumeId, 1, snapshot);
  await hosts.attachDisk(node.instanceId, volumeId, device);
  const formatAs = snapshot ? undefined : randomUUID();
  return {
    do: 'mount',
    volumeId,
    device,
    bus: 'nvme',
    path,
    filesystem: 'ext4',
    formatAs,
    options: [],
    requiredBy: [],
  };
}

beforeAll(async () => {
  const log = console.error;
  mirror = await startMirror({ hosts: 'vms', log });
  hosts = await vmHosts({ mirrorUrl: mirror.url, log });
  rig = await createRig(hosts);
  await hosts.expose(rig.port);
  await hosts.createDisk(swapDisk.volumeId, 1);
  const userData = nodeUserData(parseSpec({ name: 'contract', groups: { web: { count: 1, cloudInit } } }), 'web');
  node = await rig.enroll({ userData, root, disks: [swapDisk] });
  await node.run({ do: 'find-disk', ...swapDisk, bus: 'nvme' });
});

afterAll(async () => {
  await rig?.close();
  await mirror?.close();
});

describeContract(true, () => ({ mirror, rig, node, xen: node }), false);

// The contract has restarted the guest twice by now.
describe('a real kernel', () => {
  test('a swap file, and swap on a blank disk, are on after a restart', async () => {
    await shell(node, 'systemctl is-system-running --wait || true');
    expect(await shell(node, 'swapon --noheadings --show=TYPE | sort')).toBe('file\npartition\n');
  });

  test('a volume is an NVMe device, on whose unit its mount depends', async () => {
    const text = `findmnt -no SOURCE /original; systemctl show --value -p Requires original.mount`;
    expect(await shell(node, text)).toMatch(/^\/dev\/(nvme\d+n1)\n.*\bdev-\1\.device/);
  });

  test('a copy of a mounted volume is refused, and a volume that is let go can be unplugged', async () => {
    const first = await attach('/dev/sdm', '/first');
    await node.run(first, file('/first/note', 'first'), exec('sync', '-f', '/first'));
    await hosts.snapshotDisk(first.volumeId, 'snap-first');
    const copy = await attach('/dev/sdn', '/copy', 'snap-first');
    expect((await node.ask(copy)).failure?.code).toBe('VOLUME_UUID_TAKEN');

    // A restore puts the copy in the place of the original in this way.
    await node.run(file('/first/note', 'later'), { do: 'unmount', path: '/first' });
    expect(await hosts.detachDisk(node.instanceId, first.volumeId)).toBe(true);
    expect((await node.run({ ...copy, path: '/first' }, exec('cat', '/first/note')))[1]).toBe('first');
    expect(await shell(node, `systemctl is-active ${mountUnitName('/first')}`)).toBe('active\n');
  });

  test('a mounted ext4 grows with its volume, and stays mounted', async () => {
    const volume = await attach('/dev/xvdo', '/growing');
    await node.run(volume, file('/growing/note', 'kept'));
    const since = () => shell(node, 'systemctl show -p ActiveEnterTimestampMonotonic growing.mount');
    const before = await since();
    await hosts.resizeDisk(volume.volumeId, 3);
    await node.run({ ...volume, formatAs: undefined, size: 3 });
    expect([await gibAt('/growing'), await node.read('/growing/note'), await since()]).toEqual([3, 'kept', before]);
  });

  test('the root file system has the size of its volume', async () => {
    expect(await gibAt('/')).toBe(root.sizeGiB);
  });

  test('on a full root disk a task says so and spoils no file, and the check still answers', async () => {
    await node.run(file('/etc/precious', 'old'));
    await shell(
      node,
      'n=0; for size in 1G 32M 1M 32K 4K; do while fallocate -l $size /var/tmp/full$((n+=1)); do :; done; done',
    );
    const { failure } = await node.ask(file('/etc/precious', 'new'.repeat(5000)));
    expect(failure?.log).toContain('No space left on device');
    expect(await node.read('/etc/precious')).toBe('old');
    const [mount] = await node.probe({ kind: 'mount', path: '/' });
    expect(mount.output).toMatch(/^rw \d+ \d+ 0 /);
  });

  test('a full root disk grows with its volume, partition and all', async () => {
    await hosts.resizeRootDisk!(root.volumeId, 12);
    const grow = { do: 'grow-root', size: 12 } as const;
    await rig.outputs({ instanceId: node.instanceId }, [grow, grow]);
    await node.run(file('/etc/precious', 'new'.repeat(5000)));
    expect(await gibAt('/')).toBe(12);
  });
});

describe('the sandbox', () => {
  test('a command from outside gets its input, and gives its output and status', async () => {
    const line = (text: string) => hosts.commandLine(node.instanceId, ['sh', '-c', text]);
    expect(await execute(line('cat; uname -r'), { input: 'é\n' })).toMatch(/^é\n.*-cloud-amd64\n$/);
    await expect(execute(line('echo no >&2; exit 3'))).rejects.toThrow(/ended with 3\nno$/);
  });

  test('the guest has no network card', async () => {
    expect(await shell(node, 'readlink -f /sys/class/net/*')).toBe(
      '/sys/devices/virtual/net/eth0\n/sys/devices/virtual/net/lo\n',
    );
  });

  test('a second instance is refused', async () => {
    await expect(rig.launch({ root })).rejects.toThrow(`runs one instance, and has ${node.instanceId}`);
  });

  test('QEMU ends with the hosts', async () => {
    const children = () => execute(['ps', '-o', 'comm=', '--ppid', `${process.pid}`]);
    expect(await children()).toContain('qemu');
    await hosts.close();
    expect(await children()).not.toContain('qemu');
  });
});
