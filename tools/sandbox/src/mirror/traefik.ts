import { cp, mkdir, readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { cached } from '../programs/cache.ts';
import { installFromCondaForge } from '../programs/conda.ts';
import type { Log } from '../programs/execute.ts';
import type { Image } from './registry.ts';

const VERSION = '3.7.1';
export const TRAEFIK_IMAGE = `traefik:v${VERSION.replace(/\.\d+$/, '')}`;

/** A stand-in for Docker Hub's traefik image, made of conda-forge's build of the real program. */
export async function traefikImage(log: Log): Promise<Image> {
  const entry = await cached(`traefik-${VERSION}`, async (folder, run) => {
    log(`Installing Traefik ${VERSION} from conda-forge`);
    const [prefix, root] = [join(folder, 'conda'), join(folder, 'root')];
    await installFromCondaForge(run, prefix, [`traefik=${VERSION}`]);
    await mkdir(join(root, 'tmp'), { recursive: true });
    await cp(join(prefix, 'bin/traefik'), join(root, 'traefik'), { dereference: true });
    // The program loads no library, but is started by the dynamic loader.
    for (const loader of (await run(['ldd', process.execPath])).match(/\/\S*ld-linux\S+/g) ?? [])
      await cp(loader, join(root, loader), { dereference: true });
    await run(['tar', '--create', '--file', join(folder, 'layer.tar'), '--directory', root, '.']);
    for (const path of [prefix, root]) await rm(path, { recursive: true });
  });
  return { layer: await readFile(join(entry, 'layer.tar')), entrypoint: ['/traefik'] };
}
