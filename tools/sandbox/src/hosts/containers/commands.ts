import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { rm } from 'node:fs/promises';
import { constants } from 'node:os';
import { join } from 'node:path';
import { searchPath } from '../../programs/execute.ts';
import type { CommandResult, HostCommand } from '../hosts.ts';
import { putFile } from './files.ts';
import type { Machine } from './machine.ts';

const PATH = '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin';
const ROOT_SHELL = { HOME: '/root', USER: 'root', LANG: 'C.UTF-8' };

export interface ExecOptions {
  readonly input?: string | Buffer;
  readonly timeoutSeconds?: number;
}

type Environment = Readonly<Record<string, string>>;

/** What to run on this machine so that `argv` runs in the host, as root, with none of this machine's environment. */
export function commandLine(machine: Machine, argv: readonly string[], env: Environment = ROOT_SHELL): string[] {
  const init = machine.init();
  if (!init) throw new Error(`Host ${machine.spec.instanceId} is not running.`);
  const namespaces = ['--mount', '--uts', '--ipc', '--net', '--pid', '--root', '--wd'];
  const variables = Object.entries({ PATH, ...env }).map(([name, value]) => `${name}=${value}`);
  return [
    'nsenter',
    `--target=${init}`,
    ...namespaces,
    '--no-fork',
    '/usr/bin/env',
    '-i',
    ...variables,
    '/usr/local/sbin/enter-host',
    ...argv,
  ];
}

export function exec(
  machine: Machine,
  argv: readonly string[],
  { input, timeoutSeconds = 120 }: ExecOptions = {},
  env?: Environment,
): Promise<CommandResult> {
  return new Promise((resolve, reject) => {
    // The limit is kept inside the host, where `timeout` ends the whole process group and enter-host lives to collect it.
    const [file = '', ...args] = commandLine(machine, ['timeout', '--signal=KILL', `${timeoutSeconds}`, ...argv], env);
    const deadline = performance.now() + timeoutSeconds * 1000;
    const child = spawn(file, args, { env: { PATH: searchPath() }, detached: true });
    let stdout = '';
    let stderr = '';
    child.stdout.setEncoding('utf8').on('data', (text: string) => (stdout += text));
    child.stderr.setEncoding('utf8').on('data', (text: string) => (stderr += text));
    child.stdin.on('error', () => undefined).end(input);
    // A process left in the background may hold the output open for ever.
    const giveUp = setTimeout(() => [child.stdout, child.stderr].map((s) => s.destroy()), (timeoutSeconds + 1) * 1000);
    giveUp.unref();
    child.on('error', reject).on('close', (code, signal) => {
      clearTimeout(giveUp);
      const exitCode = code ?? 128 + constants.signals[signal ?? 'SIGKILL'];
      resolve({ exitCode, stdout, stderr, timedOut: exitCode !== 0 && performance.now() >= deadline });
    });
  });
}

/** As the SSM agent does it: from a file, through `sh -c`, in the agent's own environment, which has no HOME. */
export async function runAsAgent(machine: Machine, { script, timeoutSeconds }: HostCommand): Promise<CommandResult> {
  const { instanceId, region } = machine.spec;
  const file = `commands/${randomUUID()}.sh`;
  const env = { ...machine.agentEnvironment(), AWS_SSM_INSTANCE_ID: instanceId, AWS_SSM_REGION_NAME: region };
  putFile(join(machine.shared, file), script, 0o700);
  try {
    return await exec(machine, ['sh', '-c', `/run/sandbox/${file}`], { timeoutSeconds }, env);
  } finally {
    await rm(join(machine.shared, file), { force: true });
  }
}
