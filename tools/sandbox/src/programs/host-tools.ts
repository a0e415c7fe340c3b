import { existsSync } from 'node:fs';
import { withLock } from './cache.ts';
import { isInstalled, type Log } from './execute.ts';

/** The Debian package that each program comes in. */
const PACKAGES = {
  mmdebstrap: 'mmdebstrap',
  'systemd-nspawn': 'systemd-container',
  nft: 'nftables',
  ip: 'iproute2',
  losetup: 'mount',
  nsenter: 'util-linux',
  'qemu-system-x86_64': 'qemu-system-x86',
  sfdisk: 'fdisk',
  mke2fs: 'e2fsprogs',
  shellcheck: 'shellcheck',
  jq: 'jq',
  chromium: 'chromium',
  'ansible-inventory': 'ansible-core',
  tmux: 'tmux',
} as const;

type HostTool = keyof typeof PACKAGES;

let updated: Promise<unknown> | undefined;

/** Installs, with apt, those of the programs that this machine lacks. */
export async function ensureHostTools(tools: readonly HostTool[], log: Log): Promise<void> {
  const missing = () => tools.filter((tool) => !isInstalled(tool)).map((tool) => PACKAGES[tool]);
  if (missing().length === 0) return;
  if (process.getuid?.() !== 0 || !isInstalled('apt-get')) {
    throw new Error(`The sandbox needs these packages (by their Debian names): ${missing().join(', ')}.`);
  }
  await withLock('apt', async (run) => {
    const packages: string[] = missing();
    if (packages.length === 0) return;
    // Ubuntu does not come with the keys of Debian's archive.
    if (!existsSync('/usr/share/keyrings/debian-archive-keyring.gpg')) packages.push('debian-archive-keyring');
    log(`Installing ${packages.join(', ')} with apt (first run only)`);
    const apt = ['apt-get', '-qq', '-o', 'DPkg::Lock::Timeout=300'];
    // One broken source fails the update, and the others are all that the install needs.
    await (updated ??= run([...apt, 'update']).catch((error: Error) => log(error.message)));
    await run([...apt, 'install', '-y', '--no-install-recommends', ...packages], {
      env: { DEBIAN_FRONTEND: 'noninteractive' },
    });
  });
}
