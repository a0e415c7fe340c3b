import { constants, readFileSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { basename } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { execute } from '../../programs/execute.ts';
import type { HostSpec } from '../hosts.ts';
import { createDiskFiles } from './disk-files.ts';
import type { Run } from './runs.ts';

interface Attachment {
  readonly instanceId: string;
  readonly bus: HostSpec['bus'];
  readonly loop: string;
  /** As it appears under /dev in the host. */
  name: string;
}

interface Disks {
  create(volumeId: string, sizeGiB: number, snapshotId?: string): Promise<void>;
  resize(volumeId: string, sizeGiB: number): Promise<void>;
  snapshot(volumeId: string, snapshotId: string): Promise<void>;
  remove(volumeId: string): Promise<void>;
  attach(host: HostSpec, volumeId: string, device: string): Promise<void>;
  /** False, with nothing changed, while the disk is mounted. */
  detach(instanceId: string, volumeId: string): Promise<boolean>;
  detachAll(instanceId: string): Promise<void>;
  /** NVMe devices are numbered in the order in which they answer, which may differ at every boot. Here it does. */
  renumber(instanceId: string): void;
  /** In the form that link-disks.sh reads. */
  table(instanceId: string): string;
}

/** The kernel grants a block device exclusively only while it is not mounted, in any namespace. */
async function isInUse(loop: string): Promise<boolean> {
  try {
    await (await open(loop, constants.O_RDONLY | constants.O_EXCL)).close();
    return false;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EBUSY') return true;
    throw error;
  }
}

/** A volume has a loop device for as long as it is attached. */
export async function createDisks(run: Run): Promise<Disks> {
  const files = await createDiskFiles(run);
  const attachments = new Map<string, Attachment>();
  const attachedTo = (instanceId: string) => [...attachments].filter(([, each]) => each.instanceId === instanceId);

  function nameFor({ instanceId, bus }: HostSpec, device: string): string {
    if (bus === 'xen') return basename(device).replace(/^sd/, 'xvd');
    const taken = new Set(attachedTo(instanceId).map(([, { name }]) => name));
    let number = 1;
    while (taken.has(`nvme${number}n1`)) number++;
    return `nvme${number}n1`;
  }

  async function release(volumeId: string, { loop }: Attachment): Promise<void> {
    attachments.delete(volumeId);
    await execute(['losetup', '--detach', loop]);
  }

  return {
    create: files.create,
    async resize(volumeId, sizeGiB) {
      await files.resize(volumeId, sizeGiB);
      const attachment = attachments.get(volumeId);
      if (attachment) await execute(['losetup', '--set-capacity', attachment.loop]);
    },
    snapshot: files.snapshot,
    async remove(volumeId) {
      if (attachments.has(volumeId)) throw new Error(`${volumeId} is still attached.`);
      await files.remove(volumeId);
    },
    async attach(host, volumeId, device) {
      const holder = attachments.get(volumeId)?.instanceId;
      if (holder) throw new Error(`${volumeId} is already attached to ${holder}.`);
      const loop = (await execute(['losetup', '--find', '--show', files.pathOf(volumeId)])).trim();
      attachments.set(volumeId, { instanceId: host.instanceId, bus: host.bus, loop, name: nameFor(host, device) });
    },
    async detach(instanceId, volumeId) {
      const attachment = attachments.get(volumeId);
      if (attachment?.instanceId !== instanceId) return true;
      if (await isInUse(attachment.loop)) return false;
      await release(volumeId, attachment);
      return true;
    },
    async detachAll(instanceId) {
      for (const [volumeId, attachment] of attachedTo(instanceId)) {
        // The kernel may still be unmounting it, and the next host must find it whole.
        for (let tries = 0; tries < 200 && (await isInUse(attachment.loop)); tries++) await sleep(50);
        await release(volumeId, attachment);
      }
    },
    renumber(instanceId) {
      const devices = attachedTo(instanceId).flatMap(([, each]) => (each.bus === 'nvme' ? [each] : []));
      const names = devices.map(({ name }) => name);
      devices.forEach((each, index) => (each.name = names[(index + 1) % names.length] ?? each.name));
    },
    table: (instanceId) =>
      attachedTo(instanceId)
        .map(([volumeId, { name, loop, bus }]) => {
          const numbers = readFileSync(`/sys/block/${basename(loop)}/dev`, 'utf8')
            .trim()
            .replace(':', ' ');
          return `${name} ${numbers} ${bus === 'nvme' ? volumeId.replace('-', '') : ''}\n`;
        })
        .join(''),
  };
}
