import { mkdir, readFile, rename, symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { cached } from '../programs/cache.ts';
import { packageFile, type Debian } from '../programs/debian.ts';
import type { Image } from './registry.ts';

/** A stand-in for Docker Hub's busybox image, made of Debian's static BusyBox. */
export async function busyboxImage(debian: Debian): Promise<Image> {
  const entry = await cached(`busybox-${debian.key}`, async (folder, run) => {
    const root = join(folder, 'root');
    const busybox = join(root, 'bin/busybox');
    for (const name of ['bin', 'etc', 'tmp']) await mkdir(join(root, name), { recursive: true });
    await run(['dpkg-deb', '--extract', await packageFile(debian, 'busybox-static'), join(folder, 'package')]);
    await rename(join(folder, 'package/usr/bin/busybox'), busybox);
    for (const applet of (await run([busybox, '--list'])).trim().split('\n')) {
      if (applet !== 'busybox') await symlink('busybox', join(root, 'bin', applet));
    }
    await run(['tar', '--create', '--file', join(folder, 'layer.tar'), '--directory', root, '.']);
  });
  return { layer: await readFile(join(entry, 'layer.tar')), command: ['sh'] };
}
