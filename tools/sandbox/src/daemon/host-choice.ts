import type { Log } from '../programs/execute.ts';
import type { HostKind } from '../programs/host-kinds.ts';

export const HOST_DESCRIPTIONS: Readonly<Record<HostKind, string>> = {
  containers: 'container hosts (real systemd, cloud-init, Docker, Consul and Nomad)',
  simulated: 'simulated hosts (a stand-in: nothing really runs on them)',
  vms: 'one virtual machine (a real kernel, udev and disks, under QEMU)',
};

/** Containers where the machine can run them, unless a kind was asked for. */
export async function chooseHosts(wanted: HostKind | undefined, log: Log): Promise<HostKind> {
  if (wanted === 'simulated' || wanted === 'vms') return wanted;
  const { whyNoContainers } = await import('../hosts/containers/index.ts');
  const reason = whyNoContainers()?.replace(/\.$/, '');
  if (!reason) return 'containers';
  if (wanted) throw new Error(`On this machine, use --hosts simulated: ${reason}.`);
  log(`Using simulated hosts, because ${reason}.`);
  return 'simulated';
}
