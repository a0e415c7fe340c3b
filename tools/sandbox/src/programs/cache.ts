import { createHash } from 'node:crypto';
import { constants, existsSync } from 'node:fs';
import { mkdir, open, rm, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { execute, type Execute } from './execute.ts';

/** macOS has no flock command, but takes the same lock as a flag of open(2). */
const DARWIN_O_EXLOCK = 0x20;

export function cacheDirectory(): string {
  return resolve(process.env['DROVER_CACHE_DIR'] || join(homedir(), '.cache', 'drover'));
}

/** A short name for everything that goes into a cache entry, so that a changed recipe gets an entry of its own. */
export const recipeKey = (...parts: readonly unknown[]): string =>
  createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, 12);

/**
 * Does `work` while no other process holds the named lock. The kernel holds it, so a killed process cannot keep it.
 * Programs started with `run` inherit it: one that outlives its killed parent finishes before the next holder begins.
 */
export async function withLock<T>(name: string, work: (run: Execute) => Promise<T>): Promise<T> {
  await mkdir(cacheDirectory(), { recursive: true });
  const darwin = process.platform === 'darwin';
  const flags = constants.O_CREAT | constants.O_RDWR | (darwin ? DARWIN_O_EXLOCK : 0);
  const lock = await open(join(cacheDirectory(), `${name}.lock`), flags);
  try {
    const run: Execute = (argv, options) => execute(argv, { ...options, inherit: lock.fd });
    if (!darwin) await run(['flock', '3']);
    return await work(run);
  } finally {
    await lock.close();
  }
}

/**
 * Returns the folder of a cache entry, building it first unless an earlier build got to its end. `build` gets a path
 * that does not exist yet. It is the final one, because Python environments cannot be moved.
 */
export async function cached(name: string, build: (folder: string, run: Execute) => Promise<unknown>): Promise<string> {
  const folder = join(cacheDirectory(), name);
  const marker = `${folder}.done`;
  const isBuilt = () => existsSync(marker) && existsSync(folder);
  if (isBuilt()) return folder;

  await withLock(name, async (run) => {
    if (isBuilt()) return;
    await rm(marker, { force: true });
    await rm(folder, { recursive: true, force: true });
    await build(folder, run);
    await writeFile(marker, '');
  });
  return folder;
}
