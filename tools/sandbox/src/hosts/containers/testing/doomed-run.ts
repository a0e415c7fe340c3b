// Boots a host with a mounted disk, says so, and waits to be killed.
import { setTimeout as sleep } from 'node:timers/promises';
import { containerHosts } from '../index.ts';

const hosts = await containerHosts({ mirrorUrl: process.argv[2] ?? '', log: console.error });
await hosts.createDisk('vol-0d', 1);
await hosts.launch({
  ...{ instanceId: 'i-doomed', image: 'bare', bus: 'xen', region: 'us-east-1', zone: 'us-east-1a' },
  ...{ vpcId: 'vpc-a', privateIp: '10.0.0.4', disks: [{ volumeId: 'vol-0d', device: '/dev/sdf' }] },
});
while (!hosts.isUp('i-doomed')) await sleep(50);
const { exitCode } = await hosts.exec('i-doomed', ['sh', '-c', 'mkfs.ext4 -q /dev/xvdf && mount /dev/xvdf /mnt']);
console.log(exitCode === 0 ? 'mounted' : 'not mounted');
