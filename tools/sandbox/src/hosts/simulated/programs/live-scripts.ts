import { randomUUID } from 'node:crypto';
import type { ExecResponse, HostView, Program } from '../program.ts';

/** Simulated hosts have no packages, but a file here for each that `change-setup` has installed. */
const PACKAGES = '/var/lib/dpkg/info';

/** A test writes this file to give a host updates. With the text `reboot`, they need one. */
export const UPDATES = '/var/lib/apt/updates';
export const REBOOT_MARKER = '/run/reboot-required';
const BOOT_ID = '/run/boot-id';
const OK = { status: 0 };

function joined(host: HostView, pieces: string): string {
  const environment = host.readFile('/etc/drover/node.env') ?? '';
  const valueOf = (whole: string, name: string) => new RegExp(`^${name}=(.*)$`, 'm').exec(environment)?.[1] ?? whole;
  const texts = [...pieces.matchAll(/^(fill|copy) (.*)$/gm)].map(([, print, content = '']) => {
    const text = Buffer.from(content, 'base64').toString();
    return print === 'fill' ? text.replace(/\$\{(\w+)\}/g, valueOf) : text;
  });
  return texts.join('');
}

/** No user-data has run, so a unit from the file starts only if it has a program. */
function changeUnits(host: HostView, verb: string, units: readonly string[]): ExecResponse {
  for (const unit of units) {
    if (verb !== 'enable') host.disable(unit);
    if (verb !== 'stop') host.enable(unit);
  }
  return OK;
}

/** The model of the script that changes a live node's files, packages and services. */
export const CHANGE_SETUP: Program = {
  name: 'change-setup',
  exec(host, { argv: [, call = '', ...words], stdin }) {
    const [path = ''] = words;
    if (call === 'write') host.writeFile(path, joined(host, stdin));
    else if (call === 'append') host.writeFile(path, joined(host, stdin.split(/^\n/m)[1] ?? ''));
    else if (call === 'remove') host.removeFiles(path);
    else if (call === 'install_packages') for (const name of words) host.writeFile(`${PACKAGES}/${name}`, '');
    else if (call === 'remove_packages') for (const name of words) host.removeFiles(`${PACKAGES}/${name}`);
    else if (call.endsWith('_units')) return changeUnits(host, call.replace('_units', ''), words);
    else return { status: 127, stderr: `${call}: command not found\n` };
    return OK;
  },
};

/** The model of the script that updates a node's packages. */
export const PATCH: Program = {
  name: 'patch',
  exec(host, { argv: [, call, from] }) {
    const [updates, bootId] = [host.readFile(UPDATES), host.readFile(BOOT_ID) ?? randomUUID()];
    const needsReboot = (): boolean => host.readFile(REBOOT_MARKER) !== undefined;
    host.writeFile(BOOT_ID, bootId);
    if (call === 'survey') return { ...OK, stdout: updates !== undefined || needsReboot() ? 'due\n' : '' };
    if (call === 'upgrade') {
      if (updates?.includes('reboot')) host.writeFile(REBOOT_MARKER, '');
      host.removeFiles(UPDATES);
      return { ...OK, stdout: needsReboot() ? `${bootId}\n` : '' };
    }
    if (from !== bootId) return { ...OK, stdout: 'up\n' };
    host.reboot();
    return OK;
  },
};
