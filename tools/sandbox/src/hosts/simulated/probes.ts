import { packFields, probesFor } from '@drover/core/run-command';
import type { CommandResult } from '../hosts.ts';
import type { Host } from './host.ts';
import { ask } from './http-client.ts';
import { REBOOT_MARKER } from './programs/live-scripts.ts';

/** A simulated disk never fills up. */
const EMPTY_DISK = 'rw 1000000 1000000 1000000 4096 1000 1000';

async function answer(host: Host, [kind, name = '', caFile = '', text = '']: readonly string[]): Promise<string[]> {
  const { files, units, view } = host;
  if (kind === 'reboot') return ['0', files.has(REBOOT_MARKER) ? 'due' : ''];
  if (kind === 'mount') return name === '/' || files.mounts.has(name) ? ['0', EMPTY_DISK] : ['1', ''];
  if (kind === 'api') {
    const request = { method: 'GET', url: new URL(`https://127.0.0.1:${name}`), headers: {}, body: '' };
    const { status, body } = await ask(host, { ...request, ca: files.read(caFile), from: view });
    return ['0', `${status} ${body.includes(text) ? 'yes' : 'no'}`];
  }
  // No user-data has run, so a unit from the file counts as active unless the host knows it.
  const isActive = units.isActive(name) || (kind === 'service' && !units.enabled.has(name));
  return ['0', `LoadState=loaded\nActiveState=${isActive ? 'active' : 'inactive'}`];
}

/** The model of the check document. */
export async function runProbes(host: Host, parameter: string): Promise<CommandResult> {
  const node = /^DROVER_NODE=(.*)$/m.exec(host.files.read('/etc/drover/node.env') ?? '')?.[1] ?? '';
  const { taskId, probes } = probesFor(parameter, node);
  const reply = [taskId, host.spec.instanceId];
  for (const probe of probes) reply.push(...(await answer(host, probe)));
  return {
    exitCode: 0,
    stdout: `drover-reply:${packFields(reply).toString('base64')}:end\n`,
    stderr: '',
    timedOut: false,
  };
}
