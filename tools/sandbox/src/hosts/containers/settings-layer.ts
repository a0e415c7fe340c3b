import { readFileSync } from 'node:fs';
import { release } from 'node:os';
import { join } from 'node:path';
import { INSTANCE_SOCKET } from '../../csi/instance-socket.ts';
import { MIRROR_NAME } from '../../mirror/site.ts';
import { RESOLVER_ADDRESS } from '../../programs/host-kinds.ts';
import { commonFiles, NEEDLESS_UNITS } from './common-settings.ts';
import { putFile, scriptPath, UNITS, writeLayer } from './files.ts';

// A container host differs from an EC2 instance in these ways, most of which this layer sets up.
// - The SSM agent is a stand-in unit. The host takes commands while it is active, and they inherit its environment.
// - cloud-init reads a NoCloud seed, as there is no metadata service.
// - eth0 is on a bridge for its VPC, and the default route leads nowhere. The resolver at 127.0.0.81 has only A
//   records.
// - Security groups are the nftables table `inet sandbox` in the host's own namespace, which its root could remove.
// - Disks are /dev/nvmeXn1 with EBS's by-id links, renumbered at every boot, or /dev/xvdX. `lsblk` and /sys show the
//   machine's own devices, so a test must name a disk by its path.
// - A stand-in for udev links disks by UUID and label at boot, on attach, after mkfs, and on `udevadm settle` or
//   `trigger`. There are no device units.
// - Of the kernel's settings only /proc/sys/net can be written, and none is loaded at boot. Containers on a bridge
//   cannot reach the mirror.
// - Consul and Nomad run without update checks and cloud fingerprinters, and a client always has 4,000 MHz.
// - The power is cut 30 s into a stop or reboot, and 2 s into a termination.

/** Docker's overlays cannot stand on the host's own overlay, so it gets this plain folder unless it has a volume. */
export const DOCKER_FOLDER = '/var/lib/sandbox-docker';

const FILES = {
  [`${UNITS}/docker.service.d/10-data.conf`]: `[Service]
ExecStartPre=sh -c 'mountpoint -q /var/lib/docker || mount --mkdir --bind ${DOCKER_FOLDER} /var/lib/docker'`,

  ...commonFiles(MIRROR_NAME),
  // Nomad looks here for the kernel's support of bridges, as a container has no /sys/module.
  [`/usr/lib/modules/${release()}/modules.builtin`]: 'kernel/net/bridge/bridge.ko',
  // The root is not a disk.
  '/etc/cloud/cloud.cfg.d/91-container.cfg': 'resize_rootfs: false',

  // For the link, as DHCP would set it. A global server would compete with those that a node adds.
  [`${UNITS}/vpc-resolver.service`]: `[Unit]
Description=Stand-in for the name server that DHCP gives
After=systemd-resolved.service
Before=amazon-ssm-agent.service

[Service]
Type=oneshot
ExecStart=resolvectl dns eth0 ${RESOLVER_ADDRESS}`,

  // A host's network namespace outlives its reboot, with bridges and port mappings that a real kernel would forget.
  [`${UNITS}/forget-bridges.service`]: `[Unit]
Description=Stand-in for a new kernel's empty network
DefaultDependencies=no
Before=sysinit.target
ConditionPathExists=/sys/class/net/docker0

[Service]
Type=oneshot
${['nomad', 'docker0'].map((name) => `ExecStart=-ip link delete ${name}`).join('\n')}
${['nat', 'filter'].map((table) => `ExecStart=-sh -c 'iptables -t ${table} -F; iptables -t ${table} -X'`).join('\n')}`,

  [`${UNITS}/link-disks.service`]: `[Unit]
Description=Stand-in for udev
DefaultDependencies=no
Wants=local-fs-pre.target
Before=local-fs-pre.target cloud-init-local.service

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/usr/local/sbin/link-disks`,

  [`${UNITS}/instance-facts.socket`]: `[Unit]
Description=Stand-in for the metadata service

[Socket]
ListenStream=@${INSTANCE_SOCKET}
Accept=yes`,

  [`${UNITS}/instance-facts@.service`]: `[Service]
ExecStart=cat /run/sandbox/instance.env /run/sandbox/aws.env
StandardOutput=socket`,

  [`${UNITS}/amazon-ssm-agent.service`]: `[Unit]
Description=Stand-in for the SSM agent
Wants=network-online.target
After=network-online.target

[Service]
ExecStart=/usr/bin/amazon-ssm-agent
ExecStopPost=rm -f /run/sandbox/agent

[Install]
WantedBy=multi-user.target`,
};

const SCRIPTS = {
  '/usr/local/sbin/link-disks': 'link-disks',
  '/usr/local/sbin/mkfs.xfs': 'mkfs',
  '/usr/local/sbin/mkfs.ext4': 'mkfs',
  '/usr/sbin/mount.xfs': 'mount-xfs',
  '/usr/local/sbin/enter-host': 'enter-host',
  '/usr/local/sbin/role-keys': 'role-keys',
  '/usr/bin/udevadm': 'udevadm',
  '/usr/bin/amazon-ssm-agent': 'ssm-agent',
};

/** Writes all that sets a sandbox host apart from a real one, as a layer that goes over either image. */
export function writeSettingsLayer(folder: string): void {
  writeLayer(folder, {
    files: FILES,
    programs: Object.fromEntries(Object.entries(SCRIPTS).map(([path, name]) => [path, readFileSync(scriptPath(name))])),
    wanted: {
      'vpc-resolver.service': 'multi-user.target',
      'instance-facts.socket': 'sockets.target',
      'link-disks.service': 'sysinit.target',
      'forget-bridges.service': 'sysinit.target',
      'amazon-ssm-agent.service': 'multi-user.target',
    },
    // The last two would act on the kernel that the hosts share with the machine.
    masked: [...NEEDLESS_UNITS, 'systemd-modules-load.service', 'systemd-sysctl.service'],
  });
}

/** Gives the programs that call AWS the role's keys, which on AWS they get from the metadata service, and the gateway's address. */
export function writeEndpoints(folder: string, url: string): void {
  const keys = 'EnvironmentFile=/run/sandbox/aws.env';
  const units = {
    vault: `${keys}\nEnvironment=AWS_KMS_ENDPOINT=${url}`,
    // Nomad runs ECR's credential helper. Its tasks inherit its environment, so the keys come through a file of root's.
    nomad: `Environment=AWS_EC2_METADATA_DISABLED=true AWS_ENDPOINT_URL_ECR=${url}`,
    'amazon-cloudwatch-agent': `Environment=AWS_ENDPOINT_URL=${url}`,
  };
  for (const [unit, settings] of Object.entries(units))
    putFile(join(folder, UNITS, `${unit}.service.d/00-sandbox.conf`), `[Service]\n${settings}\n`);
  putFile(join(folder, 'root/.aws/config'), '[default]\ncredential_process = /usr/local/sbin/role-keys\n');
}
