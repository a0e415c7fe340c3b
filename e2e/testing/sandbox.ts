import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { adminConfig } from '@drover/sandbox/cloud/client-config';
import { remoteControl } from '@drover/sandbox/daemon/control';
import type { DaemonOptions } from '@drover/sandbox/daemon/directory';
import { chooseHosts } from '@drover/sandbox/daemon/host-choice';
import { down, up } from '@drover/sandbox/daemon/lifecycle';
import { thisProcess } from '@drover/sandbox/programs/process-id';
import { environmentFor } from '@drover/sandbox/daemon/shell-environment';
import { callApi, createIdentity, type ApiOptions, type Rights } from './api.ts';
import { readable } from './readable.ts';
import { run, runDrover, type RunOptions } from './run.ts';

export type Sandbox = Awaited<ReturnType<typeof startSandbox>>;

/**
 * A sandbox of the test's own, as `drover sandbox up` starts it. It ends with the test's process at the latest.
 * With DROVER_KEEP_LOGS set, `stop` leaves its directory behind.
 */
export async function startSandbox(
  options: Pick<DaemonOptions, 'hosts' | 'stack' | 'events' | 'latency' | 'rateLimits' | 'hostile' | 'concurrency'>,
) {
  const hosts = await chooseHosts(options.hosts, console.log);
  const directory = mkdtempSync(join(tmpdir(), 'drover-e2e-'));
  let serving = await up({ events: false, ...options, hosts, directory, owner: thisProcess() }, console.log);
  const control = remoteControl(serving);
  const aws = adminConfig(serving.gatewayUrl);
  const env = { ...environmentFor(serving, directory), XDG_STATE_HOME: join(directory, 'state') };

  return {
    ...control,
    ...(await control.stack()),
    hosts,
    directory,
    env,
    /** Configures any SDK client as the administrator. */
    aws,

    drover: (args: readonly string[], more: RunOptions = {}) =>
      runDrover(args, { ...more, env: { ...env, ...more.env } }),

    /** Runs an argument list, or text for bash, as root on a container host. */
    async exec(node: string, command: string | readonly string[], more: Pick<RunOptions, 'input'> = {}) {
      return run(
        await control.commandLine(node, typeof command === 'string' ? ['bash', '-c', command] : command),
        more,
      );
    },

    /** Writes a file that lasts as long as the sandbox, and returns its path. */
    file(name: string, content: string | Buffer) {
      const path = join(directory, 'files', name);
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, content);
      return path;
    },

    api: (method: string, path: string, more?: ApiOptions) => callApi(serving.apiUrl, aws, method, path, more),
    /** From here on, `drover` and `api` reach a second stack, which has only what was copied to the other region. */
    async failOver() {
      serving = { ...serving, apiUrl: await control.failOver() };
      env.DROVER_ENDPOINT = serving.apiUrl;
    },
    identity: (rights: Rights) => createIdentity(aws, rights),
    readable: () => readable(aws, control, directory),

    async stop() {
      await down(directory);
      if (process.env.DROVER_KEEP_LOGS) console.log(`The sandbox's logs are in ${directory}`);
      else rmSync(directory, { recursive: true, force: true });
    },
  };
}
