import { mkdir, readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { cached, recipeKey } from './cache.ts';
import type { Log } from './execute.ts';
import { ensureHostTools } from './host-tools.ts';

const INSTALLED = [
  ...['systemd', 'systemd-sysv', 'systemd-resolved', 'dbus', 'dbus-user-session', 'libpam-systemd'],
  ...['cloud-init', 'cloud-guest-utils', 'python3', 'curl', 'ca-certificates', 'openssl', 'sudo'],
  ...['xfsprogs', 'e2fsprogs', 'iproute2', 'procps'],
];

/** What a host can install from the mirror. tinyproxy and memcached each make a user. */
const INSTALLABLE = [
  ...['docker.io', 'docker-cli', 'unzip', 'jq', 'tinyproxy', 'memcached', 'cron', 'busybox-static'],
  ...['iptables', 'nftables', 'containernetworking-plugins', 'amazon-ecr-credential-helper'],
];

const OPTIONS = [
  '--variant=minbase',
  `--include=${INSTALLED.join(',')}`,
  '--aptopt=Acquire::Languages "none"',
  ...['force-unsafe-io', ...['man', 'doc', 'info', 'locale'].map((name) => `path-exclude=/usr/share/${name}/*`)].map(
    (option) => `--dpkgopt=${option}`,
  ),
  // Run against the finished system, apt fetches exactly what that system lacks.
  `--customize-hook=APT_CONFIG="$MMDEBSTRAP_APT_CONFIG" apt-get install --yes --download-only -o Dir::Cache::archives="$1/../packages" ${INSTALLABLE.join(' ')}`,
  'trixie',
];

export interface Debian {
  /** Changes with the recipe. */
  readonly key: string;
  /** The root file system of a host with no cluster software. */
  readonly root: string;
  /** A folder of .deb files that install on it. */
  readonly packages: string;
}

/** Needs root. */
export async function ensureDebian(log: Log): Promise<Debian> {
  const key = recipeKey(OPTIONS);
  const entry = await cached(`debian-${key}`, async (folder, run) => {
    await ensureHostTools(['mmdebstrap'], log);
    log('Building the Debian host image (first run only)');
    await mkdir(join(folder, 'packages/partial'), { recursive: true });
    // In a mount namespace of its own, a killed build cannot leave /dev or /sys mounted inside the cache.
    await run(['unshare', '--mount', 'mmdebstrap', ...OPTIONS, join(folder, 'root')]);
  });
  return { key, root: join(entry, 'root'), packages: join(entry, 'packages') };
}

/** Returns the path of an installable package. */
export async function packageFile({ packages }: Debian, name: string): Promise<string> {
  const file = (await readdir(packages)).find((each) => each.startsWith(`${name}_`));
  if (!file) throw new Error(`${packages} has no ${name} package.`);
  return join(packages, file);
}
