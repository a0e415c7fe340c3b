import { join } from 'node:path';
import { REGISTRIES } from '../../mirror/registry.ts';
import { MIRROR_ADDRESS, MIRROR_NAME } from '../../mirror/site.ts';
import type { HostSpec } from '../hosts.ts';
import { putFile, UNITS } from './files.ts';

/** Programs find their interface by the default route, so hosts have one. Nothing has this address. */
export const NO_GATEWAY = '192.0.2.1';

/** The settings of containers and virtual machines alike. `mirror` is the mirror's name, perhaps with a port. */
export const commonFiles = (mirror: string): Record<string, string> => ({
  '/etc/hostname': 'localhost',
  '/etc/hosts': `127.0.0.1 localhost
::1 localhost
${MIRROR_ADDRESS} ${MIRROR_NAME} ${REGISTRIES.join(' ')}`,
  '/etc/apt/sources.list': `deb [trusted=yes] http://${mirror}/debian ./`,

  '/etc/systemd/resolved.conf.d/00-sandbox.conf': `[Resolve]
FallbackDNS=
LLMNR=no
MulticastDNS=no`,

  '/etc/nomad.d/00-sandbox.hcl': `disable_update_check = true

client {
  # A virtual machine's processor does not always tell its speed.
  cpu_total_compute = 4000

  options = {
    "fingerprint.denylist" = "env_aws,env_gce,env_azure,env_digitalocean"
  }
}`,
  '/etc/consul.d/00-sandbox.hcl': 'disable_update_check = true',

  // As a flag, so that daemon.json is free for whoever manages the host.
  [`${UNITS}/docker.service.d/00-sandbox.conf`]: `[Service]
Environment="DOCKER_OPTS=--registry-mirror=http://${mirror}"`,

  '/etc/cloud/cloud.cfg.d/90-sandbox.cfg': `datasource_list: [NoCloud, None]
network: { config: disabled }
# The image has no SSH server and no locales.
ssh_deletekeys: false
ssh_genkeytypes: []
ssh: { emit_keys_to_console: false }
locale: false`,
});

/** These units would only slow a host down or, in a container, act on the machine's kernel and disks. */
export const NEEDLESS_UNITS = [
  ...['apt-daily', 'apt-daily-upgrade', 'dpkg-db-backup', 'e2scrub_all', 'fstrim', 'xfs_scrub_all'].map(
    (name) => `${name}.timer`,
  ),
  ...['binfmt', 'pstore', 'firstboot', 'journal-catalog-update', 'update-done'].map(
    (name) => `systemd-${name}.service`,
  ),
  ...['sys-kernel-config', 'sys-kernel-debug', 'sys-kernel-tracing', 'sys-fs-fuse-connections', 'dev-hugepages'].map(
    (name) => `${name}.mount`,
  ),
  ...['e2scrub_reap.service', 'ldconfig.service', 'console-getty.service', 'proc-sys-fs-binfmt_misc.automount'],
];

/** Puts in a layer what cloud-init would get from the metadata service. */
export function writeSeed(layer: string, { instanceId, privateIp, userData }: HostSpec): void {
  const seed = join(layer, 'var/lib/cloud/seed/nocloud');
  const metadata = { 'instance-id': instanceId, 'local-hostname': `ip-${privateIp.replaceAll('.', '-')}` };
  putFile(join(seed, 'meta-data'), JSON.stringify(metadata));
  putFile(join(seed, 'user-data'), userData ?? '', 0o600);
}
