import { mkdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { cached, recipeKey } from '../../programs/cache.ts';
import { ensureDebian, packageFile } from '../../programs/debian.ts';
import { execute, type Log } from '../../programs/execute.ts';

export const scriptPath = (name: string): string => join(import.meta.dirname, 'scripts', name);

export interface Image {
  readonly kernel: string;
  readonly initrd: string;
  /** Topmost first. */
  readonly layers: readonly string[];
}

/** Adds Debian's cloud kernel and udev to the container hosts' bare image. */
export async function ensureImage(log: Log): Promise<Image> {
  const debian = await ensureDebian(log);
  const [build, init] = [scriptPath('add-kernel.sh'), scriptPath('init.sh')];
  const key = recipeKey(debian.key, await readFile(build, 'utf8'), await readFile(init, 'utf8'));
  const entry = await cached(`kernel-${key}`, async (folder, run) => {
    log('Adding a kernel to the host image (first run only)');
    await mkdir(folder);
    const busybox = await packageFile(debian, 'busybox-static');
    await run(['unshare', '--mount', '--pid', '--fork', 'sh', build, debian.root, busybox, init], {
      cwd: folder,
      env: { DEBIAN_FRONTEND: 'noninteractive', LC_ALL: 'C' },
    });
  });
  return { kernel: join(entry, 'vmlinuz'), initrd: join(entry, 'initrd'), layers: [join(entry, 'upper'), debian.root] };
}

/** Writes the layers, topmost first, to a blank disk. */
export async function writeRootDisk(disk: string, layers: readonly string[], scratch: string): Promise<void> {
  await execute(['unshare', '--mount', 'sh', scriptPath('write-root.sh'), layers.join(':'), disk], { cwd: scratch });
}
