import { existsSync, readdirSync, readFileSync, rmdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

const ROOT = '/sys/fs/cgroup';

/** The unified hierarchy first. A machine in hybrid mode has a second one that nspawn also writes to. */
export function hierarchies(): string[] {
  if (existsSync(join(ROOT, 'cgroup.controllers'))) return [ROOT];
  if (!existsSync(join(ROOT, 'unified/cgroup.controllers'))) return [];
  return [join(ROOT, 'unified'), join(ROOT, 'systemd')].filter((path) => existsSync(path));
}

export const cgroupFolders = (name: string): string[] => hierarchies().map((root) => join(root, name));

const unified = (name: string, file: string): string => join(cgroupFolders(name)[0] ?? ROOT, file);

/** Processes and their cgroups can go away between any two calls. */
export function readIfThere(path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return '';
  }
}

/** The process id, as this machine sees it, of the systemd that runs in the cgroup. */
export function findInit(name: string): number | undefined {
  const members = readIfThere(unified(name, 'payload/init.scope/cgroup.procs')).split('\n').filter(Boolean);
  const init = members.find((pid) => /^NSpid:.*\t1$/m.test(readIfThere(`/proc/${pid}/status`)));
  return init === undefined ? undefined : Number(init);
}

export function killCgroup(name: string): void {
  const control = unified(name, 'cgroup.kill');
  if (existsSync(control)) writeFileSync(control, '1');
}

function removeTree(folder: string): void {
  if (!existsSync(folder)) return;
  for (const entry of readdirSync(folder, { withFileTypes: true })) {
    if (entry.isDirectory()) removeTree(join(folder, entry.name));
  }
  rmdirSync(folder);
}

/** Ends every process in the cgroup and below it, and removes it. */
export async function removeCgroup(name: string): Promise<void> {
  for (let attempt = 1; ; attempt++) {
    try {
      killCgroup(name);
      return cgroupFolders(name).forEach(removeTree);
    } catch (error) {
      if (attempt === 600) throw error;
      await sleep(50);
    }
  }
}
