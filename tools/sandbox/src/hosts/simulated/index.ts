import type { Hosts } from '../hosts.ts';
import { runCommand } from './agent.ts';
import type { Disk } from './files.ts';
import { Host } from './host.ts';
import type { HostView, Program } from './program.ts';
import { createPrograms } from './programs/index.ts';
import { World } from './world.ts';

// Simulated hosts read the same parameters as the node scripts, with real envelopes, CSRs and checksums. They keep no
// file owners or modes, and know no proxy. Their RSA keys share primes, which makes a thousand of them quick and none
// of them secret.

export interface SimulatedOptions {
  /** From power-on until the SSM agent runs. */
  readonly bootMilliseconds?: number;
  readonly programs?: readonly Program[];
  readonly log?: (line: string) => void;
}

export interface SimulatedHosts extends Hosts {
  /** Lets a test read and write a host's files. */
  view(instanceId: string): HostView;
}

function find<T>(things: ReadonlyMap<string, T>, id: string): T {
  const thing = things.get(id);
  if (!thing) throw new Error(`The simulation has no ${id}.`);
  return thing;
}

const copyOf = (disk: Disk, volumeId: string): Disk => ({ ...disk, volumeId, files: new Map(disk.files) });

/** In-process stand-ins for instances and their volumes. They run no user-data and no real program. */
export function simulatedHosts({ bootMilliseconds = 20, programs, log }: SimulatedOptions = {}): SimulatedHosts {
  const world = new World(programs ?? createPrograms());
  const hosts = new Map<string, Host>();
  const disks = new Map<string, Disk>();
  const snapshots = new Map<string, Disk>();
  const start = (id: string) => find(hosts, id).powerOn(bootMilliseconds);

  function terminate(id: string): void {
    const host = hosts.get(id);
    host?.powerOff();
    if (host) world.disconnect(host);
    hosts.delete(id);
  }

  return {
    kind: 'simulated',
    view: (id) => find(hosts, id).view,
    async launch(spec) {
      if (hosts.has(spec.instanceId)) throw new Error(`There is a host ${spec.instanceId} already.`);
      const host = new Host(spec, world);
      for (const { volumeId, device } of spec.disks) host.disks.set(device, find(disks, volumeId));
      hosts.set(spec.instanceId, host);
      world.connect(host);
      start(spec.instanceId);
    },
    stop: async (id) => find(hosts, id).powerOff(),
    start: async (id) => start(id),
    async reboot(id) {
      find(hosts, id).powerOff();
      start(id);
    },
    terminate: async (id) => terminate(id),
    isUp: (id) => hosts.get(id)?.running !== undefined,
    async run(id, command) {
      const result = await runCommand(find(hosts, id), command);
      if (result.stderr) log?.(`Simulated host ${id}: ${result.stderr}`);
      return result;
    },
    consoleOutput: async (id) => hosts.get(id)?.console.join('\n') ?? '',
    async setNetwork(networks) {
      world.networks = networks;
    },

    async createDisk(volumeId, _sizeGiB, snapshotId) {
      disks.set(volumeId, snapshotId ? copyOf(find(snapshots, snapshotId), volumeId) : { volumeId, files: new Map() });
    },
    // A simulated disk never fills up, so it has no size.
    resizeDisk: async (volumeId) => void find(disks, volumeId),
    snapshotDisk: async (volumeId, snapshotId) =>
      void snapshots.set(snapshotId, copyOf(find(disks, volumeId), volumeId)),
    deleteDisk: async (volumeId) => void disks.delete(volumeId),
    attachDisk: async (id, volumeId, device) => void find(hosts, id).disks.set(device, find(disks, volumeId)),
    async detachDisk(id, volumeId) {
      const host = hosts.get(id);
      const [device, disk] = [...(host?.disks ?? [])].find(([, attached]) => attached.volumeId === volumeId) ?? [];
      if (!host || !device || !disk) return true;
      return ![...host.files.mounts.values()].includes(disk) && host.disks.delete(device);
    },
    close: async () => [...hosts.keys()].forEach(terminate),
  };
}
