import { existsSync } from 'node:fs';
import { mkdir, rm, truncate, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { execute } from '../../programs/execute.ts';
import type { Run } from './runs.ts';

export const GIB = 2 ** 30;

interface DiskFiles {
  readonly pathOf: (volumeId: string) => string;
  readonly create: (volumeId: string, sizeGiB: number, snapshotId?: string) => Promise<void>;
  readonly resize: (volumeId: string, sizeGiB: number) => Promise<void>;
  readonly snapshot: (volumeId: string, snapshotId: string) => Promise<void>;
  readonly remove: (volumeId: string) => Promise<void>;
}

/** Keeps volumes and snapshots as sparse files. */
export async function createDiskFiles(run: Run): Promise<DiskFiles> {
  const folder = join(run.folder, 'disks');
  const pathOf = (id: string) => join(folder, id);
  const copy = async (from: string, to: string) =>
    void (await execute(['cp', '--sparse=always', pathOf(from), pathOf(to)]));
  const resize = (volumeId: string, sizeGiB: number) => truncate(pathOf(volumeId), sizeGiB * GIB);
  await mkdir(folder);

  return {
    pathOf,
    async create(volumeId, sizeGiB, snapshotId) {
      // An image's own snapshots have no file here.
      if (snapshotId && existsSync(pathOf(snapshotId))) await copy(snapshotId, volumeId);
      else await writeFile(pathOf(volumeId), '');
      await resize(volumeId, sizeGiB);
    },
    resize,
    snapshot: copy,
    remove: (volumeId) => rm(pathOf(volumeId), { force: true }),
  };
}
