import { once } from 'node:events';
import type { Log } from '../../programs/execute.ts';
import { connectAgent, type Agent } from './agent.ts';
import { exec } from './commands.ts';
import type { Image } from './image.ts';
import { startQemu, type Qemu } from './qemu.ts';

/** How long the guest gets to shut down. EC2 allows about as much. */
const GRACE_SECONDS = 240;

export interface Disk {
  readonly volumeId: string;
  readonly file: string;
  /** QEMU cannot resize an NVMe disk, so one that has to grow under a running kernel is a virtio disk. */
  readonly driver: 'nvme' | 'virtio-blk-pci';
}

/** The virtual machine, across its boots. */
export interface Machine {
  /** By volume id. The first is the root disk. */
  readonly disks: ReadonlyMap<string, Disk>;
  powerOn(): Promise<void>;
  /** Asks a guest that has booted for an orderly shutdown, and cuts the power when the time is up. */
  powerOff(): Promise<void>;
  cutPower(): void;
  /** Undefined while the agent is not running. */
  agent(): Agent | undefined;
  attach(disk: Disk): Promise<void>;
  /** False, with nothing changed, while the disk is in use or the guest cannot say. */
  detach(volumeId: string): Promise<boolean>;
  /** Tells the guest that a disk has grown. The size of an NVMe disk is read at the next start. */
  announceSize(volumeId: string, bytes: number): Promise<void>;
}

export interface MachineOptions {
  readonly image: Image;
  readonly consoleFile: string;
  readonly mayReach: (endpoint: string) => boolean;
  readonly log: Log;
}

const serialOf = (volumeId: string): string => volumeId.replace('-', '');

async function plugIn(qemu: Qemu, { volumeId, file, driver }: Disk): Promise<void> {
  const sparse = { discard: 'unmap', 'detect-zeroes': 'unmap', cache: { 'no-flush': true } };
  await qemu.command('blockdev-add', { driver: 'file', 'node-name': volumeId, filename: file, ...sparse });
  await qemu.command('device_add', { driver, id: volumeId, drive: volumeId, serial: serialOf(volumeId) });
}

/** Waits for the guest's kernel to let go of the device. */
async function unplug(qemu: Qemu, volumeId: string): Promise<void> {
  const deleted = once(qemu.events, `DEVICE_DELETED ${volumeId}`);
  await qemu.command('device_del', { id: volumeId });
  await Promise.race([deleted, qemu.ended]);
  await qemu.command('blockdev-del', { 'node-name': volumeId });
}

async function isFree(agent: Agent, volumeId: string): Promise<boolean> {
  const link = `/dev/disk/by-id/nvme-Amazon_Elastic_Block_Store_${serialOf(volumeId)}`;
  const { exitCode, stdout } = await exec(agent, { argv: ['lsblk', '--noheadings', '--output=MOUNTPOINTS', link] });
  return exitCode === 0 && stdout.trim() === '';
}

export function createMachine({ image, consoleFile, mayReach, log }: MachineOptions): Machine {
  const disks = new Map<string, Disk>();
  let power: { qemu: Qemu; agent: Agent; stopping?: true } | undefined;
  const agent = () => (power?.agent.isUp() && !power.stopping ? power.agent : undefined);

  return {
    disks,
    agent,
    async powerOn() {
      if (power) return;
      const qemu = await startQemu(image, consoleFile);
      power = { qemu, agent: connectAgent(qemu, mayReach) };
      void qemu.ended.then((errors) => {
        power = undefined;
        if (errors) log(`QEMU ended: ${errors}`);
      });
      for (const disk of disks.values()) await plugIn(qemu, disk);
      await qemu.command('cont');
    },
    async powerOff() {
      if (!power) return;
      const { qemu } = power;
      const timer = setTimeout(() => qemu.kill(), agent() ? GRACE_SECONDS * 1000 : 0);
      power.stopping = true;
      // The command fails only if QEMU has ended already.
      await qemu.command('system_powerdown').catch(() => undefined);
      await qemu.ended;
      clearTimeout(timer);
    },
    cutPower: () => power?.qemu.kill(),
    async attach(disk) {
      if (power) await plugIn(power.qemu, disk);
      disks.set(disk.volumeId, disk);
    },
    async detach(volumeId) {
      if (power && disks.has(volumeId)) {
        const { qemu, agent } = power;
        if (!agent.isUp() || !(await isFree(agent, volumeId))) return false;
        await unplug(qemu, volumeId);
      }
      disks.delete(volumeId);
      return true;
    },
    async announceSize(volumeId, size) {
      if (disks.get(volumeId)?.driver === 'virtio-blk-pci')
        await power?.qemu.command('block_resize', { 'node-name': volumeId, size });
    },
  };
}
