import { posix } from 'node:path';
import type { Handler } from './action.ts';
import { Failure } from './failure.ts';
import type { Host } from './host.ts';
import type { ExecRequest, ExecResponse } from './program.ts';
import { systemctl } from './systemctl.ts';

/** A modelled archive is JSON that maps the names of its members to their content. */
function tar(files: Host['files'], [mode, archive = '', ...rest]: readonly string[]): ExecResponse {
  const [, folder, blocking, ...names] = rest;
  if (mode === '-czf') {
    if (blocking !== '--blocking-factor=1')
      return { status: 2, stderr: 'Only archives with no padding are modelled.\n' };
    const members = names.map((name) => [name, files.read(`${folder}/${name}`)] as const);
    if (members.some(([, content]) => content === undefined)) return { status: 2 };
    files.write(archive, JSON.stringify(Object.fromEntries(members)));
    return { status: 0 };
  }
  const content = files.read(archive);
  if (mode !== '-xzf' || !content) return { status: mode === '-tzf' && content?.includes(`"${rest[0]}"`) ? 0 : 2 };
  for (const [name, text] of Object.entries(JSON.parse(content) as object)) files.write(`${folder}/${name}`, `${text}`);
  return { status: 0 };
}

/** The few ordinary commands that have a model. Simulated files have no owners or links for chown and ln to change. */
function runOrdinary({ files }: Host, { argv: [name = '', ...rest], env, stdin }: ExecRequest): ExecResponse {
  switch (posix.basename(name)) {
    case 'true':
    case 'chown':
    case 'chmod':
    case 'ln':
    case 'modprobe':
    case 'sysctl':
      return { status: 0 };
    case 'false':
      return { status: 1 };
    case 'test':
      return { status: /^-[de]$/.test(rest[0] ?? '') && files.list(rest[1] ?? '').length > 0 ? 0 : 1 };
    case 'pg_isready':
      // No PostgreSQL runs here. This stand-in answers while a volume is at its data directory.
      return { status: files.mounts.has('/var/lib/postgresql') ? 0 : 2 };
    case 'ls':
      return {
        status: 0,
        stdout: files
          .list(rest[0] ?? '')
          .map((path) => `${posix.basename(path)}\n`)
          .join(''),
      };
    case 'tar':
      return tar(files, rest);
    case 'grep': {
      const lines = stdin.split(/(?<=\n)/).filter((line) => line.includes(rest[0] ?? ''));
      return { status: lines.length > 0 ? 0 : 1, stdout: lines.join('') };
    }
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

/** Of curl, only a download, to a file or to standard output. */
async function download({ view }: Host, argv: readonly string[]): Promise<ExecResponse> {
  const after = (flag: string) => (argv.includes(flag) ? (argv[argv.indexOf(flag) + 1] ?? '') : '');
  const request = { method: 'GET', url: new URL(argv.at(-1) ?? ''), headers: {}, body: '' };
  const { status, body } = await view.send({ ...request, ca: view.readFile(after('--cacert')) });
  if (status !== 200) return { status: 22, stderr: status ? `The requested URL returned error: ${status}\n` : body };
  if (!argv.includes('-o')) return { status: 0, stdout: body };
  view.writeFile(after('-o'), body);
  return { status: 0 };
}

/** Of sh, only a pipeline of plain words, or a script that has a model of its name. */
async function shell(host: Host, request: ExecRequest): Promise<ExecResponse> {
  const [, first = '', script = ''] = request.argv;
  const isInline = first === '-c' || first === '-ec';
  if (!isInline && host.files.has(first)) return run(host, { ...request, argv: request.argv.slice(1) });
  if (!isInline || /[^\w .:/=|-]/.test(script)) return runOrdinary(host, request);
  let response: ExecResponse = { status: 0, stdout: request.stdin };
  for (const command of script.split('|'))
    response = await run(host, { ...request, argv: command.trim().split(/ +/), stdin: response.stdout ?? '' });
  return response;
}

async function run(host: Host, request: ExecRequest): Promise<ExecResponse> {
  const command = posix.basename(request.argv[0] ?? '');
  const program = host.world.programs.find(({ name }) => name === command);
  if (program?.exec) return program.exec(host.view, request);
  if (command === 'systemctl') return systemctl(host, request.argv);
  if (command === 'curl') return download(host, request.argv);
  return command === 'sh' ? shell(host, request) : runOrdinary(host, request);
}

export const exec: Handler = async ({ host }, [, mayFail, stdin = '', count, ...rest]) => {
  const argv = rest.slice(Number(count));
  const settings = rest.slice(0, Number(count)).map((pair) => /^([^=]*)=(.*)$/s.exec(pair) ?? []);
  const request = { argv, stdin, env: Object.fromEntries(settings.map(([, name = '', value = '']) => [name, value])) };
  const { status, stdout = '', stderr = '' } = await run(host, request);
  if (status === 0) return { output: stdout };
  if (mayFail) return { status, output: stdout + stderr };
  throw new Failure('COMMAND_FAILED', `${argv[0]} ended with status ${status}.`, stderr || stdout);
};
