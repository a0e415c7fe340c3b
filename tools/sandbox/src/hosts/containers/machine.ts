import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, existsSync, openSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { searchPath, type Log } from '../../programs/execute.ts';
import { HOSTS_MOUNT, hostsFolder } from '../../programs/for-hosts.ts';
import type { HostSpec } from '../hosts.ts';
import { cgroupFolders, findInit, killCgroup, readIfThere, removeCgroup } from './cgroups.ts';
import { writeSeed } from './common-settings.ts';
import { makeFolder, putFile, scriptPath } from './files.ts';
import type { Run } from './runs.ts';
import { DOCKER_FOLDER } from './settings-layer.ts';

/** SIGRTMIN+4, which tells systemd to power off. */
const POWER_BUTTON = 38;
/** How nspawn ends when the host has asked for a reboot. */
const REBOOT_STATUS = 133;

const NSPAWN = [
  ...['--boot', '--quiet', '--register=no', '--keep-unit', '--settings=no', '--console=read-only'],
  ...['--resolv-conf=off', '--timezone=off', '--link-journal=no'],
  // Docker needs nearly everything, but the clock and the kernel's modules are the machine's.
  ...['--capability=all', '--drop-capability=CAP_SYS_TIME,CAP_SYS_MODULE', '--system-call-filter=add_key keyctl bpf'],
];

export interface MachineOptions {
  readonly run: Run;
  readonly spec: HostSpec;
  readonly layers: readonly string[];
  readonly namespacePath: string;
  readonly beforeBoot: () => void;
  readonly log: Log;
}

/** One systemd-nspawn container, across its boots. */
export interface Machine {
  readonly spec: HostSpec;
  readonly folder: string;
  /** Appears in the host as /run/sandbox. */
  readonly shared: string;
  powerOn(): void;
  /** Asks for an orderly shutdown, and cuts the power when the time is up. */
  powerOff(graceSeconds: number): Promise<void>;
  /** The process id of its systemd. */
  init(): number | undefined;
  /** Undefined while the agent is not running. */
  agentEnvironment(): Record<string, string> | undefined;
  consoleOutput(): string;
}

export function writeKeys(folder: string, { region, credentials }: Pick<HostSpec, 'region' | 'credentials'>): void {
  const keys = credentials && {
    AWS_ACCESS_KEY_ID: credentials.accessKeyId,
    AWS_SECRET_ACCESS_KEY: credentials.secretAccessKey,
  };
  const variables = Object.entries({ AWS_REGION: region, AWS_EC2_METADATA_DISABLED: 'true', ...keys });
  putFile(join(folder, 'shared/aws.env'), variables.map(([name, value]) => `${name}=${value}\n`).join(''));
}

function writeInstanceData(folder: string, spec: HostSpec): void {
  const { instanceId, zone } = spec;
  writeSeed(join(folder, 'upper'), spec);
  writeKeys(folder, spec);
  putFile(join(folder, 'shared/instance.env'), `INSTANCE_ID=${instanceId}\nZONE=${zone}\n`);
}

function pressPowerButton(init: number): void {
  try {
    process.kill(init, POWER_BUTTON);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ESRCH') throw error;
  }
}

export function createMachine({ run, spec, layers, namespacePath, beforeBoot, log }: MachineOptions): Machine {
  const folder = join(run.folder, spec.instanceId);
  const shared = join(folder, 'shared');
  const agentFile = join(shared, 'agent');
  const consoleFile = join(folder, 'console');
  const cgroup = `${run.name}/${spec.instanceId}`;
  const binds = { '/run/sandbox': shared, [DOCKER_FOLDER]: join(folder, 'docker') };
  let power: { stopping: boolean; nspawn?: ChildProcess; ended?: Promise<void> } | undefined;

  Object.values(binds).forEach(makeFolder);
  writeInstanceData(folder, spec);

  function boot(): ChildProcess {
    beforeBoot();
    const output = openSync(consoleFile, 'a');
    const nspawn = spawn(
      'setpriv',
      [
        ...['--pdeathsig', 'KILL', 'unshare', '--mount', 'sh', scriptPath('boot')],
        ...[cgroupFolders(cgroup).join(':'), layers.join(':'), ...NSPAWN],
        `--machine=${spec.instanceId}-${process.pid}`,
        `--network-namespace-path=${namespacePath}`,
        `--bind-ro=${hostsFolder()}:${HOSTS_MOUNT}`,
        ...Object.entries(binds).map(([inside, outside]) => `--bind=${outside}:${inside}`),
      ],
      {
        cwd: folder,
        env: {
          PATH: searchPath(),
          SYSTEMD_NSPAWN_UNIFIED_HIERARCHY: '1',
          SYSTEMD_NSPAWN_LOCK: '0',
          // Bridges need /proc/sys/net, which holds the settings of the host's own network namespace.
          SYSTEMD_NSPAWN_API_VFS_WRITABLE: 'network',
        },
        stdio: ['ignore', output, output],
        detached: true,
      },
    );
    closeSync(output);
    return nspawn;
  }

  async function keepRunning(state: NonNullable<typeof power>): Promise<void> {
    let status: unknown;
    do {
      state.nspawn = boot();
      [status] = (await once(state.nspawn, 'exit')) as unknown[];
      rmSync(agentFile, { force: true });
      await removeCgroup(cgroup);
    } while (status === REBOOT_STATUS && !state.stopping);
    if (status !== 0 && !state.stopping) throw new Error(readIfThere(consoleFile).slice(-1000));
  }

  function cutPower(nspawn?: ChildProcess): void {
    // Left alive, nspawn collects the host's processes and tidies up after itself.
    if (findInit(cgroup)) killCgroup(`${cgroup}/payload`);
    else nspawn?.kill('SIGKILL');
  }

  return {
    spec,
    folder,
    shared,
    powerOn() {
      if (power) return;
      power = { stopping: false };
      power.ended = keepRunning(power)
        .catch((error: Error) => log(`Host ${spec.instanceId} went down: ${error.message}`))
        .finally(() => (power = undefined));
    },
    async powerOff(graceSeconds) {
      if (!power) return;
      const state = power;
      state.stopping = true;
      const init = findInit(cgroup);
      if (init && graceSeconds > 0) pressPowerButton(init);
      const timer = setTimeout(() => cutPower(state.nspawn), init ? graceSeconds * 1000 : 0);
      await state.ended;
      clearTimeout(timer);
    },
    init: () => findInit(cgroup),
    agentEnvironment() {
      if (!power || power.stopping || !existsSync(agentFile)) return undefined;
      const entries = [...readIfThere(agentFile).matchAll(/([^=\0]+)=([^\0]*)\0/g)];
      return Object.fromEntries(entries.map(([, name = '', value = '']) => [name, value]));
    },
    consoleOutput: () => readIfThere(consoleFile),
  };
}
