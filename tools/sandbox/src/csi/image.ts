import { existsSync, globSync } from 'node:fs';
import { cp, mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { build } from 'esbuild';
import type { Image } from '../mirror/registry.ts';
import { cached, recipeKey } from '../programs/cache.ts';
import { ensureDebian, type Debian } from '../programs/debian.ts';
import type { Execute, Log } from '../programs/execute.ts';

const DRIVER = join(import.meta.dirname, 'driver');

const TOOLS = [
  ...['mount', 'umount', 'findmnt'].map((name) => `/usr/bin/${name}`),
  ...['blkid', 'mkfs.ext4', 'resize2fs', 'mkfs.xfs', 'xfs_growfs'].map((name) => `/usr/sbin/${name}`),
];

async function bundle(): Promise<string> {
  const { outputFiles } = await build({
    entryPoints: [join(DRIVER, 'main.ts')],
    bundle: true,
    write: false,
    platform: 'node',
    format: 'esm',
    mainFields: ['module', 'main'],
    minifyWhitespace: true,
    banner: { js: "const require = process.getBuiltinModule('module').createRequire(import.meta.url);" },
    define: { __dirname: 'import.meta.dirname' },
  });
  return outputFiles.map(({ text }) => text).join('');
}

/** The Node that runs the sandbox, and Debian's disk tools, with only the libraries that they load. */
async function copyPrograms(debian: Debian, root: string, run: Execute): Promise<void> {
  const linked = [await run(['ldd', process.execPath]), await run(['chroot', debian.root, 'ldd', ...TOOLS])];
  const libraries = linked.join('').match(/\/\S+(?= \(0x)/g) ?? [];
  const copy = (from: string, to: string) => cp(from, join(root, to), { dereference: true });
  for (const path of new Set([...TOOLS, '/etc/mke2fs.conf', ...libraries])) {
    await copy(existsSync(join(debian.root, path)) ? join(debian.root, path) : path, path);
  }
  await copy(process.execPath, '/usr/bin/node');
}

/** A stand-in for the EBS CSI driver's image, whose EC2 calls go to `endpoint`. Needs root. */
export async function csiDriverImage(endpoint: string, log: Log): Promise<Image> {
  const debian = await ensureDebian(log);
  const sources = globSync(['**/*.{ts,proto}', '../../package.json'], { cwd: import.meta.dirname }).sort();
  const texts = await Promise.all(sources.map((path) => readFile(join(import.meta.dirname, path), 'utf8')));
  const key = recipeKey(debian.key, process.version, texts);
  const entry = await cached(`csi-driver-${key}`, async (folder, run) => {
    const root = join(folder, 'root');
    for (const name of ['driver', 'run', 'tmp']) await mkdir(join(root, name), { recursive: true });
    await copyPrograms(debian, root, run);
    await writeFile(join(root, 'driver/main.mjs'), await bundle());
    await cp(join(DRIVER, 'csi.proto'), join(root, 'driver/csi.proto'));
    await run(['tar', '--create', '--file', join(folder, 'layer.tar'), '--directory', root, '.']);
    await rm(root, { recursive: true });
  });
  return {
    layer: await readFile(join(entry, 'layer.tar')),
    entrypoint: ['node', '/driver/main.mjs'],
    env: { PATH: '/usr/sbin:/usr/bin', AWS_ENDPOINT_URL: endpoint, AWS_EC2_METADATA_DISABLED: 'true' },
  };
}
