import { gatePath, stagePath, unitName } from '@drover/core/model';
import type { KeyObject } from 'node:crypto';
import { VERSIONS } from '../../programs/hashicorp.ts';
import type { CommandResult, HostSpec } from '../hosts.ts';
import { addressesOf } from '../names.ts';
import { Files, type Disk } from './files.ts';
import { ask } from './http-client.ts';
import type { HostView } from './program.ts';
import { Units } from './units.ts';
import type { World } from './world.ts';

const NEXT_STAGES = [
  ['volumes', 'files'],
  ['software', 'runcmd'],
  ['joined', 'done'],
] as const;

const REBOOT_MS = 500;

/** One simulated instance. */
export class Host {
  readonly spec: HostSpec;
  readonly world: World;
  readonly view: HostView;
  readonly files = new Files();
  readonly units = new Units(this);
  /** By the device name given to EC2. */
  readonly disks = new Map<string, Disk>();
  /** By mount point. */
  /** By the name of a mount's unit: the units that its unmount has stopped. */
  readonly unmounted = new Map<string, readonly string[]>();
  readonly mountUnits = new Map<
    string,
    { readonly unit: string; readonly uuid: string; readonly requiredBy: readonly string[] }
  >();
  readonly commands = new Set(['curl', 'openssl']);
  /** The installed versions, by program. */
  readonly releases = new Map<string, string>();
  /** By task id, for this boot. */
  readonly receipts = new Map<string, Promise<CommandResult>>();
  readonly console: string[] = [];
  hostname: string;
  envelopeKey?: KeyObject;
  #booting?: NodeJS.Timeout;
  #boot?: AbortController;

  constructor(spec: HostSpec, world: World) {
    this.spec = spec;
    this.world = world;
    this.hostname = `ip-${spec.privateIp.replaceAll('.', '-')}`;
    this.view = viewOf(this);
    this.files.write('/etc/hosts', '127.0.0.1 localhost\n');
    if (spec.image === 'full') {
      for (const command of ['dockerd', 'docker', 'unzip', 'resolvectl']) this.commands.add(command);
      for (const [program, version] of Object.entries(VERSIONS)) this.releases.set(program, version);
    }
  }

  /** Undefined while the host is not up. Aborted when it goes down. */
  get running(): AbortSignal | undefined {
    return this.#boot?.signal;
  }

  hasCommand(name: string): boolean {
    return this.commands.has(name) || this.releases.has(name) || this.files.has(`/usr/local/bin/${name}`);
  }

  powerOn(bootMilliseconds: number): void {
    this.#booting ??= setTimeout(() => {
      this.#boot = new AbortController();
      this.console.push('A simulated host has booted. It runs none of its user-data.');
      for (const [path, { uuid }] of this.mountUnits) {
        const disk = [...this.disks.values()].find(({ filesystem }) => filesystem?.uuid === uuid);
        if (disk) this.files.mounts.set(path, disk);
      }
      this.units.startEnabled();
      this.passGates();
    }, bootMilliseconds);
  }

  powerOff(): void {
    clearTimeout(this.#booting);
    this.units.stopAll();
    this.#boot?.abort();
    this.#boot = this.#booting = undefined;
    this.files.mounts.clear();
    this.files.remove('/run');
    this.receipts.clear();
  }

  /** All that is modelled of user-data: it reaches each stage as soon as the gates before it are open. */
  passGates(): void {
    if (!this.spec.userData) return;
    this.files.write(stagePath('packages'), '');
    for (const [gate, stage] of NEXT_STAGES) {
      if (!this.files.has(gatePath(gate))) return;
      this.files.write(stagePath(stage), '');
    }
  }
}

const viewOf = (host: Host): HostView => ({
  instanceId: host.spec.instanceId,
  privateIp: host.spec.privateIp,
  get hostname() {
    return host.hostname;
  },
  readFile: (path) => host.files.read(path),
  writeFile: (path, content) => host.files.write(path, content),
  removeFiles: (path) => host.files.remove(path),
  listFiles: (directory) => host.files.list(directory),
  versionOf: (program) => host.releases.get(program),
  isActive: (unit) => host.units.isActive(unitName(unit)),
  canReach: (ip, port, protocol = 'tcp') => host.world.reach(host, ip, port, protocol) !== undefined,
  resolve: (name) => addressesOf(host.world.networks.get(host.spec.instanceId)?.zones ?? [], name) ?? [],
  send: (request) => ask(host, { ...request, from: host.view }),
  enable(unit) {
    host.units.enabled.add(unitName(unit));
    host.units.start(unitName(unit));
  },
  disable(unit) {
    host.units.enabled.delete(unitName(unit));
    host.units.stop(unitName(unit));
  },
  reboot() {
    const { running } = host;
    setTimeout(() => {
      if (running?.aborted) return;
      host.powerOff();
      host.powerOn(REBOOT_MS);
    }, REBOOT_MS);
  },
  log: (unit, line) => host.units.log(unitName(unit), line),
});
