import type { CommandResult, HostCommand, HostNetwork, Hosts, HostSpec } from '../../hosts/hosts.ts';

/** Hosts that only remember what they were told, and whose answers a test sets. */
export function recordingHosts() {
  const state = {
    launched: new Map<string, HostSpec>(),
    up: new Set<string>(),
    reboots: [] as string[],
    networks: new Map() as ReadonlyMap<string, HostNetwork>,
    disks: new Map<string, { size: number; snapshotId?: string; attachedTo?: string; mounted?: boolean }>(),
    launchError: undefined as Error | undefined,
    answer: ((command) => ({ stdout: command.script })) as (command: HostCommand, id: string) => Partial<CommandResult>,
  };
  const hosts: Hosts = {
    kind: 'simulated',
    async launch(host) {
      if (state.launchError) throw state.launchError;
      if (!state.networks.has(host.instanceId)) throw new Error('launched before its network was set');
      for (const { volumeId } of host.disks) state.disks.get(volumeId)!.attachedTo = host.instanceId;
      state.launched.set(host.instanceId, host);
      state.up.add(host.instanceId);
    },
    stop: async (id) => void state.up.delete(id),
    start: async (id) => void state.up.add(id),
    reboot: async (id) => void state.reboots.push(id),
    terminate: async (id) => void state.up.delete(id),
    isUp: (id) => state.up.has(id),
    run: async (id, command) => ({
      exitCode: 0,
      stdout: '',
      stderr: '',
      timedOut: false,
      ...state.answer(command, id),
    }),
    consoleOutput: async (id) => `console of ${id}`,
    setNetwork: async (networks) => void (state.networks = networks),
    createDisk: async (id, size, snapshotId) => void state.disks.set(id, { size, snapshotId }),
    resizeDisk: async (id, size) => void (state.disks.get(id)!.size = size),
    snapshotDisk: async () => undefined,
    deleteDisk: async (id) => void state.disks.delete(id),
    attachDisk: async (instanceId, id) => void (state.disks.get(id)!.attachedTo = instanceId),
    async detachDisk(_, id) {
      const disk = state.disks.get(id)!;
      if (!disk.mounted) disk.attachedTo = undefined;
      return !disk.mounted;
    },
    close: async () => undefined,
  };
  return { hosts, state };
}
