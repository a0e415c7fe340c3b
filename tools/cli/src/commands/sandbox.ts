import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import { join } from 'node:path';

const SANDBOX = join(import.meta.dirname, '..', '..', '..', 'sandbox', 'src', 'main.ts');

/** Hands the terminal to the sandbox's own program, and returns its exit status. */
export async function runSandbox(args: readonly string[]): Promise<number> {
  const child = spawn(process.execPath, [SANDBOX, ...args], { stdio: 'inherit' });
  // Staying alive lets it finish cleaning up before the prompt comes back.
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) process.on(signal, () => child.kill(signal));
  const [status, signal] = (await once(child, 'exit')) as [number, null] | [null, NodeJS.Signals];
  return signal === null ? status : 128 + constants.signals[signal];
}
