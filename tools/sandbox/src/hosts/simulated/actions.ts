import type { Action } from '@drover/core/model';
import { createPublicKey, hash } from 'node:crypto';
import { waitFor, type Handler } from './action.ts';
import { findDisk, mount, startDependents, unmount } from './disk-actions.ts';
import { exec } from './exec-action.ts';
import { Failure } from './failure.ts';
import type { Host } from './host.ts';
import { http } from './http-action.ts';
import { certificateRequest, createTlsKey, weakEnvelopeKey } from './keys.ts';
import { download, sealFile, upload } from './large-files.ts';
import { fetchLocally } from './world.ts';

/** For an action with no output. */
const silent =
  (change: (host: Host, given: readonly string[]) => void): Handler =>
  ({ host }, given) =>
    void change(host, given);

function replaceHosts({ files }: Host, [block, entries]: readonly string[]): void {
  const [begin, end] = [`# BEGIN drover ${block}\n`, `# END drover ${block}\n`];
  const [before = '', rest = ''] = (files.read('/etc/hosts') ?? '').split(begin);
  files.write('/etc/hosts', before + (rest.split(end)[1] ?? '') + (entries ? begin + entries + end : ''));
}

const awaitStage: Handler = async (turn, [stage, seconds, marker = '', failure = '']) => {
  const { files } = turn.host;
  await waitFor(turn, Number(seconds), () => files.has(marker) || files.has(failure));
  if (files.has(marker)) return undefined;
  const [command, ...log] = files.read(failure)?.split('\n') ?? [];
  if (command) throw new Failure('USER_DATA_FAILED', `User-data failed at: ${command}`, log.join('\n'));
  throw new Failure('STAGE_TIMED_OUT', `User-data did not reach the stage ${stage} within ${seconds} s.`);
};

const release: Handler = async ({ host, signal }, [program = '', version = '', url = '', sha256]) => {
  if (host.releases.get(program) === version) return undefined;
  const download = host.world.hasInternet(host)
    ? fetchLocally(url)
    : Promise.reject(new Error('Network is unreachable'));
  const archive = await download.catch((error: unknown) => {
    throw new Failure('DOWNLOAD_FAILED', `The node could not download ${url}.`, String(error));
  });
  signal.throwIfAborted();
  const sum = hash('sha256', archive);
  if (sum !== sha256) {
    const message = `${url} has the SHA-256 ${sum}, but the signed list says ${sha256}. It was not run.`;
    throw new Failure('CHECKSUM_MISMATCH', message);
  }
  host.releases.set(program, version);
  if (url.endsWith('.tgz')) return void host.files.write(program, archive.toString());
  if (!url.endsWith('.zip')) host.files.write(`/usr/local/bin/${program}`, archive.toString());
  host.units.pending.add(`${program}.service.restart`);
  return undefined;
};

function changeUnit({ units }: Host, [unit = '', state]: readonly string[]): void {
  if (state === 'stopped') {
    units.stop(unit);
    units.enabled.delete(unit);
    return;
  }
  if (!units.exists(unit)) throw new Failure('UNIT_FAILED', `${unit} could not be enabled.`, 'It does not exist.');
  units.enabled.add(unit);
  if (state === 'restarted' || units.pending.has(`${unit}.restart`)) units.stop(unit);
  if (units.pending.has(`${unit}.reload`)) units.reload(unit);
  else units.start(unit);
  for (const verb of ['restart', 'reload']) units.pending.delete(`${unit}.${verb}`);
}

export const HANDLERS: Readonly<Record<Action['do'], Handler>> = {
  'await-stage': awaitStage,
  'open-gate': silent((host, [path = '']) => {
    host.files.write(path, '');
    host.passGates();
  }),
  identity: silent((host, [name = '', address, path = '', environment = '']) => {
    host.hostname = name;
    host.files.write('/etc/hostname', `${name}\n`);
    host.files.write(path, environment);
    replaceHosts(host, ['self', `${address} ${name}\n`]);
  }),
  'envelope-key': ({ host }) => {
    host.envelopeKey ??= weakEnvelopeKey();
    return { output: createPublicKey(host.envelopeKey).export({ type: 'spki', format: 'der' }).toString('base64') };
  },
  'tls-key': ({ host }, [path = '']) => {
    const key = host.files.read(path) ?? createTlsKey();
    host.files.write(path, key);
    return { output: certificateRequest(key) };
  },
  'find-disk': findDisk,
  mount,
  unmount,
  'start-dependents': startDependents,
  // A simulated host has no root disk.
  'grow-root': () => undefined,
  // Simulated files have no owners, modes or folders.
  user: () => undefined,
  directory: () => undefined,
  file: silent(({ files, units }, [path = '', , , unit, verb, content = '']) => {
    if (unit && files.read(path) !== content) units.pending.add(`${unit}.${verb}`);
    files.write(path, content);
  }),
  remove: silent(({ files }, [path = '']) => files.remove(path)),
  hosts: silent(replaceHosts),
  packages: silent((host, [command = '', apt]) => {
    if (host.hasCommand(command)) return;
    if (!host.world.hasInternet(host)) throw new Failure('PACKAGES_FAILED', `apt could not install ${apt}.`);
    host.commands.add(command);
  }),
  release,
  unit: silent(changeUnit),
  http,
  seal: sealFile,
  upload,
  download,
  exec,
  logs: ({ host }, [lines, ...units]) => ({ output: host.units.journal(units, Number(lines)) }),
};
