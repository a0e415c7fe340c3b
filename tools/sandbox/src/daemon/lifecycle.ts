import { fork } from 'node:child_process';
import { closeSync, mkdirSync, openSync, rmSync } from 'node:fs';
import { devNull } from 'node:os';
import { join, resolve as absolute } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { endLeftoverMoto } from '../gateway/moto.ts';
import { cacheDirectory } from '../programs/cache.ts';
import type { Log } from '../programs/execute.ts';
import { isRunning, type ProcessId } from '../programs/process-id.ts';
import type { Report } from './daemon.ts';
import { pathsIn, readClaim, readServing, type DaemonOptions, type Serving } from './directory.ts';

const STOP_TIMEOUT_MS = 60_000;

/** The sandbox in this directory, if it is serving. */
export function findSandbox(directory: string): Serving | undefined {
  const claim = readClaim(directory);
  return claim && isRunning(claim) ? readServing(directory) : undefined;
}

async function endProcess(id: ProcessId): Promise<void> {
  for (const [target, signal] of [
    [id.pid, 'SIGTERM'],
    [-id.pid, 'SIGKILL'],
  ] as const) {
    if (isRunning(id)) process.kill(target, signal);
    const deadline = Date.now() + STOP_TIMEOUT_MS;
    while (isRunning(id) && Date.now() < deadline) await sleep(20);
  }
  if (isRunning(id)) throw new Error(`The sandbox's process ${id.pid} does not end.`);
}

/** Ends the sandbox, or removes what a killed one left. Keeps the logs. Returns whether there was anything to do. */
export async function down(directory: string): Promise<boolean> {
  const paths = pathsIn(directory);
  const claim = readClaim(directory);
  if (claim) await endProcess(claim);
  endLeftoverMoto(paths.gateway);
  if ((readClaim(directory)?.hosts ?? 'simulated') !== 'simulated') {
    const { removeLeftovers } = await import('../hosts/containers/index.ts');
    await removeLeftovers();
  }
  for (const path of [paths.code, paths.serving, paths.claim]) rmSync(path, { recursive: true, force: true });
  return claim !== undefined;
}

function startDaemon(options: DaemonOptions, progress: Log): Promise<Serving> {
  const { log } = pathsIn(options.directory);
  const output = openSync(log, 'a');
  // A profile or an endpoint meant for real AWS must not reach the daemon's own clients.
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('AWS_'));
  const crds = process.env['DROVER_RANCHER_CRDS'];
  const daemon = fork(join(import.meta.dirname, 'daemon.ts'), [JSON.stringify(options)], {
    cwd: options.directory,
    detached: true,
    execArgv: [],
    stdio: ['ignore', output, output, 'ipc'],
    env: {
      ...Object.fromEntries(inherited),
      DROVER_CACHE_DIR: cacheDirectory(),
      DROVER_RANCHER_CRDS: crds && absolute(crds),
      AWS_EC2_METADATA_DISABLED: 'true',
      AWS_CONFIG_FILE: devNull,
      AWS_SHARED_CREDENTIALS_FILE: devNull,
    },
  });
  closeSync(output);

  return new Promise((resolve, reject) => {
    let failure = 'It ended without saying why.';
    daemon.on('error', reject);
    daemon.on('close', () => reject(new Error(`The sandbox did not start. ${failure}\nIts log is ${log}.`)));
    daemon.on('message', (report: Report) => {
      if ('progress' in report) progress(report.progress);
      else if ('failure' in report) failure = report.failure;
      else {
        daemon.disconnect();
        daemon.unref();
        resolve(report.serving);
      }
    });
  });
}

/** Starts a sandbox in the background, and returns once it is serving. */
export async function up(options: DaemonOptions, progress: Log): Promise<Serving> {
  const { directory } = options;
  const isTaken = () => {
    const claim = readClaim(directory);
    return claim !== undefined && isRunning(claim);
  };
  if (isTaken()) throw new Error(`A sandbox is already running in ${directory}. "drover sandbox down" ends it.`);
  if (await down(directory)) progress('Removed what an earlier sandbox left behind');

  const { log, lambdaLogs } = pathsIn(directory);
  for (const path of [log, lambdaLogs]) rmSync(path, { recursive: true, force: true });
  mkdirSync(directory, { recursive: true, mode: 0o700 });
  try {
    return await startDaemon(options, progress);
  } catch (error) {
    if (!isTaken()) await down(directory);
    throw error;
  }
}
