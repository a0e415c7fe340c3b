import { readFileSync } from 'node:fs';
import { MIRROR_NAME } from '../../mirror/site.ts';
import { commonFiles, NEEDLESS_UNITS, NO_GATEWAY, writeSeed } from '../containers/common-settings.ts';
import { UNITS, writeLayer } from '../containers/files.ts';
import type { HostSpec } from '../hosts.ts';
import { scriptPath } from './image.ts';

/** The name is the real agent's worker's, without which user-data takes the agent to be asleep and restarts it. */
const AGENT = '/usr/bin/ssm-agent-worker';
const PORT_UNIT = 'dev-virtio\\x2dports-sandbox.device';

// QEMU's disks cannot have Amazon's model name, from which udev makes this link on EC2.
const BY_ID = 'disk/by-id/nvme-Amazon_Elastic_Block_Store_$env{EBS_SERIAL}';
const DISK_RULES = `ACTION=="remove", GOTO="end"
SUBSYSTEM!="block", GOTO="end"
ATTRS{serial}=="vol*", ENV{EBS_SERIAL}="$attr{serial}"
ENV{EBS_SERIAL}=="?*", ENV{DEVTYPE}=="disk", SYMLINK+="${BY_ID}"
ENV{EBS_SERIAL}=="?*", ENV{DEVTYPE}=="partition", SYMLINK+="${BY_ID}-part%n"
LABEL="end"`;

const interfaceUnit = (privateIp: string): string => `[Unit]
Description=Stand-in for a network interface, which leads nowhere
Before=amazon-ssm-agent.service

[Service]
Type=oneshot
ExecStart=ip link add eth0 up type dummy
ExecStart=ip address add ${privateIp}/16 dev eth0
ExecStart=ip route add default via ${NO_GATEWAY} dev eth0 onlink`;

// The mirror is reached through the agent, so the agent must be there before cloud-init installs packages.
const agentUnit = (endpoints: readonly string[]): string => `[Unit]
Description=Stand-in for the SSM agent
Wants=network-online.target ${PORT_UNIT}
After=network-online.target ${PORT_UNIT}
Before=cloud-final.service

[Service]
Type=notify
TimeoutStartSec=infinity
KillMode=process
RuntimeDirectory=sandbox
ExecStart=${AGENT} ${endpoints.join(' ')}`;

export interface Settings {
  readonly spec: HostSpec;
  readonly mirrorPort: string;
  /** The loopback endpoints of this machine, each `address:port`, that also answer in the guest. */
  readonly endpoints: readonly string[];
}

/** Writes all that sets the guest apart from an instance, and its user-data, as a layer that goes over the image. */
export function writeSettingsLayer(folder: string, { spec, mirrorPort, endpoints }: Settings): void {
  writeLayer(folder, {
    files: {
      ...commonFiles(`${MIRROR_NAME}:${mirrorPort}`),
      '/usr/lib/udev/rules.d/61-sandbox.rules': DISK_RULES,
      // On a busy machine udev can take longer to find the port than systemd would wait.
      [`${UNITS}/${PORT_UNIT}.d/00-sandbox.conf`]: '[Unit]\nJobRunningTimeoutSec=infinity',
      [`${UNITS}/interface.service`]: interfaceUnit(spec.privateIp),
      [`${UNITS}/amazon-ssm-agent.service`]: agentUnit(endpoints),
    },
    programs: { [AGENT]: readFileSync(scriptPath('agent.py')) },
    wanted: { 'interface.service': 'multi-user.target', 'amazon-ssm-agent.service': 'multi-user.target' },
    masked: [...NEEDLESS_UNITS, 'getty.target', 'systemd-hwdb-update.service'],
  });
  writeSeed(folder, spec);
}
