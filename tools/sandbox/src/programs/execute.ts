import { spawn } from 'node:child_process';
import { accessSync, constants } from 'node:fs';
import { delimiter, join } from 'node:path';

export type Log = (line: string) => void;

export interface ExecuteOptions {
  readonly input?: string;
  readonly cwd?: string;
  readonly env?: Readonly<Record<string, string>>;
  /** A descriptor that the program inherits as number 3. */
  readonly inherit?: number;
}

export type Execute = (argv: readonly string[], options?: ExecuteOptions) => Promise<string>;

/** Not every way of becoming root puts the sbin folders on the path. */
export const searchPath = (): string => [process.env['PATH'] ?? '/usr/bin', '/usr/sbin', '/sbin'].join(delimiter);

/** Runs a program to its end and returns its standard output. A failure carries the end of what it printed. */
export const execute: Execute = ([file = '', ...args], { input, cwd, env, inherit } = {}) =>
  new Promise((resolve, reject) => {
    const child = spawn(file, args, {
      cwd,
      env: { ...process.env, PATH: searchPath(), ...env },
      stdio: [input === undefined ? 'ignore' : 'pipe', 'pipe', 'pipe', inherit ?? 'ignore'],
    });
    let stdout = '';
    let stderr = '';
    child.stdout?.setEncoding('utf8').on('data', (text: string) => (stdout += text));
    child.stderr?.setEncoding('utf8').on('data', (text: string) => (stderr += text));
    // A program that ends without reading its input explains itself by its exit status.
    child.stdin?.on('error', () => undefined).end(input);
    child.on('error', reject);
    child.on('close', (code, signal) => {
      if (code === 0) return resolve(stdout);
      const output = `${stdout.slice(-1000)}${stderr.slice(-3000)}`.trim();
      reject(new Error(`${[file, ...args].join(' ')} ended with ${code ?? signal}\n${output}`));
    });
  });

export function isInstalled(program: string): boolean {
  return searchPath()
    .split(delimiter)
    .some((folder) => {
      try {
        accessSync(join(folder, program), constants.X_OK);
        return true;
      } catch {
        return false;
      }
    });
}
