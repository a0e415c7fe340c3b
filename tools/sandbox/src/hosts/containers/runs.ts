import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, rm } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { execute } from '../../programs/execute.ts';
import { readIfThere, removeCgroup } from './cgroups.ts';

const RUNS = '/var/lib/drover-sandbox';
export const NAMESPACES = '/run/netns';

/** One set of hosts. Its name is its cgroup's, and starts the name of each of its network namespaces. */
export interface Run {
  readonly name: string;
  readonly folder: string;
}

/** With its start time, a process id names one process for good. Undefined once the process has ended. */
function startTime(pid: number | string): string | undefined {
  const fields = readIfThere(`/proc/${pid}/stat`).split(') ').at(-1)?.split(' ') ?? [];
  return fields[0] === 'Z' ? undefined : fields[19];
}

const list = (folder: string): Promise<string[]> => (existsSync(folder) ? readdir(folder) : Promise.resolve([]));

export async function createRun(): Promise<Run> {
  await mkdir(RUNS, { recursive: true, mode: 0o700 });
  const folder = await mkdtemp(join(RUNS, `drover-${process.pid}-${startTime(process.pid)}-`));
  return { name: basename(folder), folder };
}

/** Goes by what the kernel has, not by what a process remembers, so that it also works after a kill. */
export async function removeRun({ name, folder }: Run): Promise<void> {
  await removeCgroup(name);
  const loops = await execute(['losetup', '--list', '--raw', '--noheadings', '--output', 'NAME,BACK-FILE']);
  for (const [device = '', file] of loops.split('\n').map((line) => line.split(' '))) {
    if (file?.startsWith(`${folder}/`)) await execute(['losetup', '--detach', device]);
  }
  for (const namespace of await list(NAMESPACES)) {
    if (namespace.startsWith(`${name}-`)) await execute(['ip', 'netns', 'delete', namespace]);
  }
  await rm(folder, { recursive: true, force: true });
}

/** Removes the hosts of every sandbox whose process has ended without doing so. */
export async function removeLeftovers(): Promise<void> {
  if (process.getuid?.() !== 0) return;
  for (const name of await list(RUNS)) {
    const [, pid, started] = /^drover-(\d+)-(\d+)-\w+$/.exec(name) ?? [];
    if (pid && startTime(pid) !== started) await removeRun({ name, folder: join(RUNS, name) });
  }
}
