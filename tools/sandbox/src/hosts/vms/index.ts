import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Log } from '../../programs/execute.ts';
import { ensureHostTools } from '../../programs/host-tools.ts';
import { readIfThere } from '../containers/cgroups.ts';
import { createDiskFiles, GIB } from '../containers/disk-files.ts';
import { whyNoContainers } from '../containers/index.ts';
import { createQueue } from '../containers/queue.ts';
import { createRun, removeLeftovers, removeRun } from '../containers/runs.ts';
import type { HostNetwork, HostSpec, RealHosts } from '../hosts.ts';
import { commandLine, runAsAgent, serveCommands } from './commands.ts';
import { ensureImage, writeRootDisk } from './image.ts';
import { createMachine, type Disk, type Machine } from './machine.ts';
import { writeSettingsLayer } from './settings-layer.ts';

// The guest is of a Nitro type, with one emulated processor and 2 GiB. A second instance ends at once, with the reason.
// Its root is a virtio disk of the volume's size. Other volumes are NVMe disks that are plugged in while it runs,
// except that one attached as /dev/xvd… is virtio. eth0 leads nowhere, and the mirror and the gateway answer on
// loopback only after `bootcmd`. It has no security groups, private zones or role keys, so Vault and the EBS CSI driver
// do not work on it.

/** Why this machine cannot run a virtual machine, or undefined if it can. */
export function whyNoVms(): string | undefined {
  if (process.arch !== 'x64') return 'a virtual machine needs an x86-64 processor';
  const obstacle = whyNoContainers();
  return obstacle && `a virtual machine is built from a container host's image, and ${obstacle}`;
}

/** One host at a time, with a kernel of its own under QEMU. */
export async function vmHosts({ mirrorUrl, log }: { mirrorUrl: string; log: Log }): Promise<RealHosts> {
  const obstacle = whyNoVms();
  if (obstacle) throw new Error(`This machine cannot run a virtual machine: ${obstacle}.`);
  await ensureHostTools(['qemu-system-x86_64', 'sfdisk', 'mke2fs'], log);
  const image = await ensureImage(log);
  await removeLeftovers();

  const run = await createRun();
  const files = await createDiskFiles(run);
  const mirror = new URL(mirrorUrl);
  const endpoints = [mirror.host];
  const [folder, socket] = [join(run.folder, 'guest'), join(run.folder, 'commands.sock')];
  const consoleFile = join(folder, 'console');
  const server = await serveCommands(socket, () => guest?.machine.agent());
  const queue = createQueue();
  let guest: { spec: HostSpec; machine: Machine } | undefined;
  let networks: ReadonlyMap<string, HostNetwork> = new Map();
  let closing: Promise<void> | undefined;

  const find = (instanceId: string) => (guest?.spec.instanceId === instanceId ? guest : undefined);
  const change = <T>(work: () => Promise<T>) =>
    queue(() => (closing ? Promise.reject(new Error('The hosts have been closed.')) : work()));

  function guestOf(instanceId: string): NonNullable<typeof guest> {
    const found = find(instanceId);
    if (!found) throw new Error(`There is no host ${instanceId}.`);
    return found;
  }

  function running(instanceId: string) {
    const agent = guestOf(instanceId).machine.agent();
    if (!agent) throw new Error(`Host ${instanceId} has not booted, or its agent is stopped.`);
    return agent;
  }

  const diskFor = (volumeId: string, device: string): Disk => ({
    volumeId,
    file: files.pathOf(volumeId),
    driver: device.startsWith('/dev/xvd') ? 'virtio-blk-pci' : 'nvme',
  });

  async function launch(spec: HostSpec): Promise<void> {
    const { instanceId, root } = spec;
    if (!root) throw new Error('A virtual machine needs a root volume.');
    if (guest) {
      const others = 'For more nodes, use "drover sandbox up --hosts containers".';
      throw new Error(`A sandbox with --hosts vms runs one instance, and has ${guest.spec.instanceId}. ${others}`);
    }
    if (spec.bus === 'xen') throw new Error('A sandbox with --hosts vms runs only Nitro instance types, such as m5.');
    const mayReach = (endpoint: string) =>
      endpoint === mirror.host ? networks.get(instanceId)?.internet === true : endpoints.includes(endpoint);
    const machine = createMachine({ image, consoleFile, mayReach, log });
    guest = { spec, machine };
    const settings = join(folder, 'settings');
    writeSettingsLayer(settings, { spec, mirrorPort: mirror.port, endpoints });
    await files.create(root.volumeId, root.sizeGiB);
    await writeRootDisk(files.pathOf(root.volumeId), [settings, ...image.layers], folder);
    for (const { volumeId, device } of [{ ...root, device: '/dev/xvda' }, ...spec.disks])
      await machine.attach(diskFor(volumeId, device));
    await machine.powerOn();
  }

  async function terminate(instanceId: string): Promise<void> {
    const found = find(instanceId);
    if (!found) return;
    await found.machine.powerOff();
    guest = undefined;
    if (found.spec.root) await files.remove(found.spec.root.volumeId);
    await rm(folder, { recursive: true, force: true });
  }

  async function resize(volumeId: string, sizeGiB: number): Promise<void> {
    await files.resize(volumeId, sizeGiB);
    await guest?.machine.announceSize(volumeId, sizeGiB * GIB);
  }

  async function close(): Promise<void> {
    // The first cut hurries the change that is under way; the second ends what it has started.
    guest?.machine.cutPower();
    await queue(() => Promise.resolve(guest?.machine.cutPower()));
    await guest?.machine.powerOff();
    server.close();
    await removeRun(run);
  }

  const expose = (port: number) => Promise.resolve(void endpoints.push(`127.0.0.1:${port}`));

  return {
    kind: 'vms',
    launch: (spec) => change(() => launch(spec)),
    stop: (id) => change(() => guestOf(id).machine.powerOff()),
    start: (id) => change(() => guestOf(id).machine.powerOn()),
    reboot: (id) =>
      change(async () => {
        await guestOf(id).machine.powerOff();
        await guestOf(id).machine.powerOn();
      }),
    terminate: (id) => change(() => terminate(id)),
    isUp: (id) => find(id)?.machine.agent() !== undefined,
    run: async (id, command) => runAsAgent(running(id), guestOf(id).spec, command),
    commandLine(id, argv) {
      running(id);
      return commandLine(socket, argv);
    },
    consoleOutput: (id) => Promise.resolve(find(id) ? readIfThere(consoleFile) : ''),
    setNetwork: (wanted) => Promise.resolve(void (networks = wanted)),
    expose,
    useGateway: expose,

    createDisk: files.create,
    resizeDisk: (volumeId, sizeGiB) => change(() => resize(volumeId, sizeGiB)),
    resizeRootDisk: (volumeId, sizeGiB) => change(() => resize(volumeId, sizeGiB)),
    snapshotDisk: files.snapshot,
    deleteDisk: files.remove,
    attachDisk: (id, volumeId, device) => change(() => guestOf(id).machine.attach(diskFor(volumeId, device))),
    detachDisk: (id, volumeId) => change(async () => (await find(id)?.machine.detach(volumeId)) ?? true),
    close: () => (closing ??= close()),
  };
}
