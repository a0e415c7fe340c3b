import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { isInstalled, type Log } from '../../programs/execute.ts';
import { ensureHostTools } from '../../programs/host-tools.ts';
import type { CommandResult, HostSpec, RealHosts } from '../hosts.ts';
import { hierarchies } from './cgroups.ts';
import { commandLine, exec, runAsAgent, type ExecOptions } from './commands.ts';
import { createDisks } from './disks.ts';
import { putFile } from './files.ts';
import { ensureImages } from './image.ts';
import { createMachine, writeKeys, type Machine } from './machine.ts';
import { createNetwork } from './network.ts';
import { createQueue, type Queue } from './queue.ts';
import { createRun, removeLeftovers, removeRun } from './runs.ts';
import { writeEndpoints, writeSettingsLayer } from './settings-layer.ts';

export { removeLeftovers };

/** How long a host gets to shut down. EC2 allows minutes. */
const GRACE_SECONDS = { stop: 30, terminate: 2 };

export interface ContainerHosts extends RealHosts {
  exec(instanceId: string, argv: readonly string[], options?: ExecOptions): Promise<CommandResult>;
  /** The environment that the SSM agent was started with, proxy settings included. Undefined while it is not running. */
  agentEnvironment(instanceId: string): Readonly<Record<string, string>> | undefined;
}

/** Why this machine cannot run container hosts, or undefined if it can. */
export function whyNoContainers(): string | undefined {
  if (process.platform !== 'linux') return 'container hosts need Linux';
  if (process.getuid?.() !== 0) return 'container hosts need root';
  if (hierarchies().length === 0) return 'container hosts need cgroup v2';
  if (!isInstalled('apt-get') && !isInstalled('mmdebstrap')) return 'container hosts need apt to build their image';
  return undefined;
}

export async function containerHosts({ mirrorUrl, log }: { mirrorUrl: string; log: Log }): Promise<ContainerHosts> {
  const obstacle = whyNoContainers();
  if (obstacle) throw new Error(`This machine can run only simulated hosts: ${obstacle}.`);
  await ensureHostTools(['systemd-nspawn', 'nft', 'ip', 'losetup', 'nsenter'], log);
  const images = await ensureImages(log);
  await removeLeftovers();

  const run = await createRun();
  const settings = join(run.folder, 'settings');
  writeSettingsLayer(settings);
  const network = await createNetwork(run, Number(new URL(mirrorUrl).port));
  const disks = await createDisks(run);
  const machines = new Map<string, Machine>();
  const queues = new Map<string, Queue>();
  let closing: Promise<void> | undefined;

  function machineOf(instanceId: string): Machine {
    const machine = machines.get(instanceId);
    if (!machine) throw new Error(`There is no host ${instanceId}.`);
    return machine;
  }

  /** Changes to one host happen in the order in which they were asked for. */
  function change<T>(instanceId: string, work: () => Promise<T>): Promise<T> {
    const queue = queues.get(instanceId) ?? createQueue();
    queues.set(instanceId, queue);
    return queue(() => (closing ? Promise.reject(new Error('The hosts have been closed.')) : work()));
  }

  const listDisks = ({ shared, spec }: Machine) => putFile(join(shared, 'disks'), disks.table(spec.instanceId));

  async function showDisks(machine: Machine): Promise<void> {
    listDisks(machine);
    // A host that is off, or goes off meanwhile, reads the list when it boots.
    const init = machine.init();
    if (!init) return;
    const { exitCode, stderr } = await exec(machine, ['link-disks']);
    if (exitCode !== 0 && machine.init() === init) log(`Host ${machine.spec.instanceId} missed a disk: ${stderr}`);
  }

  async function launch(spec: HostSpec): Promise<void> {
    if (machines.has(spec.instanceId)) throw new Error(`There is a host ${spec.instanceId} already.`);
    const namespacePath = await network.connect(spec);
    const beforeBoot = () => {
      disks.renumber(spec.instanceId);
      listDisks(machine);
    };
    const layers = [settings, ...images[spec.image]];
    const machine = createMachine({ run, spec, layers, namespacePath, beforeBoot, log });
    machines.set(spec.instanceId, machine);
    for (const { volumeId, device } of spec.disks) await disks.attach(spec, volumeId, device);
    machine.powerOn();
  }

  async function terminate(instanceId: string): Promise<void> {
    const machine = machines.get(instanceId);
    await machine?.powerOff(GRACE_SECONDS.terminate);
    machines.delete(instanceId);
    await disks.detachAll(instanceId);
    await network.disconnect(instanceId);
    if (machine) await rm(machine.folder, { recursive: true, force: true });
  }

  async function close(): Promise<void> {
    const cutPower = () => Promise.all([...machines.values()].map((machine) => machine.powerOff(0)));
    // The first cut hurries the changes that are under way; the second ends what they have started.
    await cutPower();
    await Promise.all([...queues.values()].map((queue) => queue(() => Promise.resolve())));
    await cutPower();
    await network.close();
    await removeRun(run);
  }

  return {
    kind: 'containers',
    launch: (spec) => change(spec.instanceId, () => launch(spec)),
    stop: (id) => change(id, () => machineOf(id).powerOff(GRACE_SECONDS.stop)),
    start: (id) => change(id, () => Promise.resolve(machineOf(id).powerOn())),
    reboot: (id) =>
      change(id, async () => {
        await machineOf(id).powerOff(GRACE_SECONDS.stop);
        machineOf(id).powerOn();
      }),
    terminate: (id) => change(id, () => terminate(id)),
    isUp: (id) => machines.get(id)?.agentEnvironment() !== undefined,
    agentEnvironment: (id) => machines.get(id)?.agentEnvironment(),
    run: async (id, command) => runAsAgent(machineOf(id), command),
    exec: async (id, argv, options) => exec(machineOf(id), argv, options),
    commandLine: (id, argv) => commandLine(machineOf(id), argv),
    consoleOutput: (id) => Promise.resolve(machines.get(id)?.consoleOutput() ?? ''),
    setCredentials(id, credentials) {
      const machine = machines.get(id);
      if (machine) writeKeys(machine.folder, { ...machine.spec, credentials });
    },
    setNetwork: (networks) => network.setRules(networks),
    addInterface: (place) => network.addInterface(place),
    expose: (port) => network.expose(port),
    useGateway(port) {
      writeEndpoints(settings, `http://127.0.0.1:${port}`);
      return network.expose(port);
    },

    createDisk: (volumeId, sizeGiB, snapshotId) => disks.create(volumeId, sizeGiB, snapshotId),
    resizeDisk: (volumeId, sizeGiB) => disks.resize(volumeId, sizeGiB),
    snapshotDisk: (volumeId, snapshotId) => disks.snapshot(volumeId, snapshotId),
    deleteDisk: (volumeId) => disks.remove(volumeId),
    attachDisk: (id, volumeId, device) =>
      change(id, async () => {
        await disks.attach(machineOf(id).spec, volumeId, device);
        await showDisks(machineOf(id));
      }),
    detachDisk: (id, volumeId) =>
      change(id, async () => {
        const detached = await disks.detach(id, volumeId);
        if (detached && machines.has(id)) await showDisks(machineOf(id));
        return detached;
      }),
    close: () => (closing ??= close()),
  };
}
