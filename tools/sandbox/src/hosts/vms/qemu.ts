import { spawn } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { createInterface } from 'node:readline';
import type { Duplex } from 'node:stream';
import { searchPath } from '../../programs/execute.ts';
import type { Image } from './image.ts';

/** An emulated processor is slow, and no watchdog may take that for a hang. */
const KERNEL_OPTIONS = 'console=ttyS0 quiet mitigations=off nowatchdog no_timer_check systemd.service_watchdogs=no';

interface Answer {
  readonly id?: number;
  readonly error?: { readonly desc: string };
  readonly event?: string;
  readonly data?: { readonly device?: string };
}

/** One QEMU process. It has no network card and listens on nothing: its monitor and serial port are inherited. */
export interface Qemu {
  /** Runs a command of QMP, QEMU's monitor protocol. */
  command(name: string, parameters?: object): Promise<void>;
  /** Emits each QMP event under its name, followed by a space and the device's id if it is about one. */
  readonly events: EventEmitter;
  /** The other end of the guest's /dev/virtio-ports/sandbox. */
  readonly port: Duplex;
  /** Gives what QEMU printed to its standard error. */
  readonly ended: Promise<string>;
  kill(): void;
}

/** The guest has no disks, and stays paused until the command `cont`. */
export async function startQemu({ kernel, initrd }: Image, consoleFile: string): Promise<Qemu> {
  const child = spawn(
    'setpriv',
    [
      ...['--pdeathsig', 'KILL', 'qemu-system-x86_64', '-S', '-nodefaults', '-no-user-config', '-display', 'none'],
      ...['-accel', 'tcg', '-machine', 'pc', '-cpu', 'qemu64', '-m', '2G', '-nic', 'none', '-qmp', 'stdio'],
      ...['-kernel', kernel, '-initrd', initrd, '-append', KERNEL_OPTIONS, '-device', 'virtio-rng-pci'],
      ...['-chardev', `file,id=console,append=on,path=${consoleFile}`, '-serial', 'chardev:console'],
      ...['-chardev', 'socket,id=port,fd=3', '-device', 'virtio-serial-pci'],
      ...['-device', 'virtserialport,id=port,chardev=port,name=sandbox'],
    ],
    { env: { PATH: searchPath() }, stdio: ['pipe', 'pipe', 'pipe', 'pipe'] },
  );
  const port = child.stdio[3] as Duplex;
  const events = new EventEmitter();
  let [errors, commands] = ['', 0];
  child.stderr.setEncoding('utf8').on('data', (text: string) => (errors += text));
  const ended = once(child, 'close').then(() => errors.trim());
  // A write fails only once QEMU has ended, which `ended` reports.
  for (const stream of [child.stdin, port]) stream.on('error', () => undefined);
  createInterface(child.stdout).on('line', (line) => {
    const { id, error, event, data } = JSON.parse(line) as Answer;
    if (event) events.emit(data?.device ? `${event} ${data.device}` : event, data);
    else events.emit(`answer ${id}`, error?.desc);
  });

  async function command(name: string, parameters: object = {}): Promise<void> {
    const id = ++commands;
    child.stdin.write(`${JSON.stringify({ id, execute: name, arguments: parameters })}\n`);
    const answered = once(events, `answer ${id}`).then(([failure]) => failure as string | undefined);
    const failure = await Promise.race([answered, ended.then((text) => `it has ended. ${text}`)]);
    if (failure) throw new Error(`QEMU could not do ${name}: ${failure}`);
  }

  await command('qmp_capabilities');
  return { command, events, port, ended, kill: () => void child.kill('SIGKILL') };
}
