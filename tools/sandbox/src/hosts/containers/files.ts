import { chmodSync, existsSync, mkdirSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

export const UNITS = '/usr/lib/systemd/system';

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

interface Layer {
  /** Texts by path, without their final line break. */
  readonly files: Readonly<Record<string, string>>;
  readonly programs: Readonly<Record<string, Buffer>>;
  /** For each unit that is enabled, the target that wants it. */
  readonly wanted: Readonly<Record<string, string>>;
  readonly masked: readonly string[];
}

export function writeLayer(folder: string, { files, programs, wanted, masked }: Layer): void {
  const link = (name: string, target: string) => {
    const path = join(folder, 'etc/systemd/system', name);
    makeFolder(dirname(path));
    symlinkSync(target, path);
  };
  for (const [path, text] of Object.entries(files)) putFile(join(folder, path), `${text}\n`);
  for (const [path, content] of Object.entries(programs)) putFile(join(folder, path), content, 0o755);
  for (const [unit, target] of Object.entries(wanted)) link(`${target}.wants/${unit}`, `${UNITS}/${unit}`);
  for (const unit of masked) link(unit, '/dev/null');
}
