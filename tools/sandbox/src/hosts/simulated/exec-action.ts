import { posix } from 'node:path';
import type { Handler } from './action.ts';
import { Failure } from './failure.ts';
import type { Host } from './host.ts';
import type { ExecRequest, ExecResponse } from './program.ts';

/** The few ordinary commands that have a model. Simulated files have no owners or links for chown and ln to change. */
function runOrdinary({ files }: Host, { argv: [name = '', ...rest], env, stdin }: ExecRequest): ExecResponse {
  switch (posix.basename(name)) {
    case 'true':
    case 'chown':
    case 'chmod':
    case 'ln':
      return { status: 0 };
    case 'false':
      return { status: 1 };
    case 'echo':
      return { status: 0, stdout: `${rest.join(' ')}\n` };
    case 'printenv':
      return { status: 0, stdout: rest.map((variable) => `${env[variable] ?? ''}\n`).join('') };
    case 'cat': {
      const missing = rest.find((path) => !files.has(path));
      if (missing) return { status: 1, stderr: `cat: ${missing}: No such file or directory\n` };
      return { status: 0, stdout: rest.length > 0 ? rest.map((path) => files.read(path)).join('') : stdin };
    }
    default:
      return { status: 127, stderr: `Simulated hosts have no model of ${name}.\n` };
  }
}

export const exec: Handler = ({ host }, [, mayFail, stdin = '', count, ...rest]) => {
  const argv = rest.slice(Number(count));
  const settings = rest.slice(0, Number(count)).map((pair) => /^([^=]*)=(.*)$/s.exec(pair) ?? []);
  const request = { argv, stdin, env: Object.fromEntries(settings.map(([, name = '', value = '']) => [name, value])) };
  const program = host.world.programs.find(({ name }) => name === posix.basename(argv[0] ?? ''));
  const { status, stdout = '', stderr = '' } = program?.exec?.(host.view, request) ?? runOrdinary(host, request);
  if (status === 0) return { output: stdout };
  if (mayFail) return { status, output: stdout + stderr };
  throw new Failure('COMMAND_FAILED', `${argv[0]} ended with status ${status}.`, stderr || stdout);
};
