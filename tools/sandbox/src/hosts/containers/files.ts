import { chmodSync, existsSync, mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

export const scriptPath = (name: string): string => join(import.meta.dirname, 'scripts', `${name}.sh`);

/** A layer's folders lend their modes to the host's, so these must not depend on the umask. */
export function makeFolder(path: string): void {
  if (existsSync(path)) return;
  makeFolder(dirname(path));
  mkdirSync(path);
  chmodSync(path, 0o755);
}

/** A host never sees half of the file. */
export function putFile(path: string, content: string | Buffer, mode = 0o644): void {
  makeFolder(dirname(path));
  writeFileSync(`${path}.partial`, content);
  chmodSync(`${path}.partial`, mode);
  renameSync(`${path}.partial`, path);
}
