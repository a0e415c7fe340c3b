import { closeSync, fsyncSync, mkdirSync, openSync, rmdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

function withSynced(path: string, flags: string, work?: (descriptor: number) => void): void {
  const descriptor = openSync(path, flags, 0o600);
  try {
    work?.(descriptor);
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

/**
 * Writes files that only their owner can read, never over an existing one, and returns once they are on the disk. If that
 * fails, it takes back what it has written. `folder` must exist, and a name may have one folder of its own.
 */
export function writeNewFiles(folder: string, files: Readonly<Record<string, string>>): void {
  const subfolders = [...new Set(Object.keys(files).map(dirname))].filter((one) => one !== '.');
  const undo: (() => void)[] = [];
  try {
    for (const path of subfolders.map((one) => join(folder, one))) {
      mkdirSync(path, { mode: 0o700 });
      undo.unshift(() => rmdirSync(path));
    }
    for (const [name, content] of Object.entries(files)) {
      withSynced(join(folder, name), 'wx', (descriptor) => {
        undo.unshift(() => rmSync(join(folder, name)));
        writeFileSync(descriptor, content);
      });
    }
    // A file's name is on the disk only once its folder is. Windows cannot sync a folder.
    if (process.platform !== 'win32') for (const one of [...subfolders, '.', '..']) withSynced(join(folder, one), 'r');
  } catch (error) {
    for (const step of undo) step();
    throw error;
  }
}
