import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join, resolve } from 'node:path';
import { text } from 'node:stream/consumers';

export const ROOT = resolve(import.meta.dirname, '../..');

export interface RunOptions {
  readonly input?: string | Buffer;
  readonly env?: NodeJS.ProcessEnv;
  /** The repository's root unless given. */
  readonly cwd?: string;
}

export interface Ran {
  readonly status: number | null;
  readonly stdout: string;
  readonly stderr: string;
}

/** Runs a program to its end. A failure is a result like any other. */
export async function run(
  [file, ...args]: readonly string[],
  { input, env, cwd = ROOT }: RunOptions = {},
): Promise<Ran> {
  const child = spawn(file!, args, { env, cwd });
  child.stdin.on('error', () => undefined).end(input);
  const [stdout, stderr] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
  return { status: child.exitCode, stdout, stderr };
}

export const runDrover = (args: readonly string[], options?: RunOptions) =>
  run([join(ROOT, 'tools/drover'), ...args], options);
