import { cp, link, mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { aptIndex } from '../../mirror/apt.ts';
import { cached, recipeKey } from '../../programs/cache.ts';
import { ensureDebian } from '../../programs/debian.ts';
import type { Log } from '../../programs/execute.ts';
import { ensureProgram, VERSIONS } from '../../programs/hashicorp.ts';
import type { HostSpec } from '../hosts.ts';
import { makeFolder } from './files.ts';

const INSTALL = `
  set -e
  mkdir upper work root
  mount -t overlay -o "lowerdir=$1,upperdir=upper,workdir=work" overlay root
  mount -t tmpfs tmpfs root/run
  mount -t proc proc root/proc
  mkdir root/run/packages
  cp "$2"/*.deb "$3" root/run/packages
  echo 'deb [trusted=yes] file:/run/packages ./' >root/run/sources.list
  mount -t tmpfs tmpfs root/var/lib/apt/lists
  apt='chroot root apt-get -qq -o Dir::Etc::SourceList=/run/sources.list'
  $apt update
  $apt install --no-install-recommends docker.io docker-cli unzip iptables nftables
  # Docker starts when it is first asked for something, which spares the hosts that never use it.
  chroot root systemctl disable docker.service containerd.service
`;

/** The read-only layers of each image, topmost first. */
export type Images = Readonly<Record<HostSpec['image'], readonly string[]>>;

/** Linked rather than copied, as the program is 400 MB. */
async function vaultLayer(log: Log): Promise<string> {
  const program = await ensureProgram('vault', log);
  return cached(`layer-vault-${VERSIONS.vault}`, async (folder) => {
    makeFolder(join(folder, 'usr/local/bin'));
    await link(program, join(folder, 'usr/local/bin/vault'));
  });
}

export async function ensureImages(log: Log): Promise<Images> {
  const [debian, consul, nomad, vault] = await Promise.all([
    ensureDebian(log),
    ensureProgram('consul', log),
    ensureProgram('nomad', log),
    vaultLayer(log),
  ]);
  const versions = { consul: VERSIONS.consul, nomad: VERSIONS.nomad };
  const full = await cached(`full-${recipeKey(debian.key, INSTALL, versions)}`, async (folder, run) => {
    log('Adding Docker, Consul and Nomad to the host image (first run only)');
    await mkdir(folder);
    const isolated = ['unshare', '--mount', '--net', '--pid', '--fork'];
    await run([...isolated, 'sh', '-c', INSTALL, 'sh', debian.root, debian.packages, await aptIndex(debian)], {
      cwd: folder,
      env: { DEBIAN_FRONTEND: 'noninteractive', LC_ALL: 'C', TMPDIR: '/tmp' },
    });
    await cp(consul, join(folder, 'upper/usr/local/bin/consul'));
    await cp(nomad, join(folder, 'upper/usr/local/bin/nomad'));
  });
  return { bare: [debian.root], full: [vault, join(full, 'upper'), debian.root] };
}
