import { readdirSync, readFileSync } from 'node:fs';
import { execute } from '../../../programs/execute.ts';
import { hierarchies, readIfThere } from '../cgroups.ts';

/** All that this machine still has of the hosts of the process `pid`, by kind. Kinds with nothing are left out. */
export async function tracesOf(pid: number): Promise<Record<string, string[]>> {
  const processes = readdirSync('/proc').filter((name) => /^\d+$/.test(name));
  const isAlive = (name: string) => readIfThere(`/proc/${name}/cmdline`) !== '';
  const found = {
    processes: processes.filter(isAlive).map((name) => readIfThere(`/proc/${name}/cgroup`)),
    mounts: readFileSync('/proc/mounts', 'utf8').split('\n'),
    loops: (await execute(['losetup', '--list'])).split('\n'),
    cgroups: hierarchies().flatMap((root) => readdirSync(root)),
    folders: readdirSync('/var/lib/drover-sandbox'),
  };
  return Object.fromEntries(
    Object.entries(found)
      .map(([kind, lines]) => [kind, lines.filter((line) => line.includes(`drover-${pid}-`))] as const)
      .filter(([, lines]) => lines.length > 0),
  );
}
