import { mkdir, readFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { cached } from '../programs/cache.ts';
import { packageFile, type Debian } from '../programs/debian.ts';
import { sha256 } from './digest.ts';
import type { Site } from './site.ts';

const CNI_FILE = /^\/cni\/(v[\d.]+)\/cni-plugins-linux-(?:amd64|arm64)-\1\.tgz(\.sha256)?$/;

const PLUGINS = ['./bridge', './firewall', './host-local', './loopback', './portmap'];

/** Debian's build of the five plugins that Nomad needs, laid out like the makers' archive. */
export async function cniArchive(debian: Debian): Promise<Buffer> {
  const entry = await cached(`cni-${debian.key}`, async (folder, run) => {
    await mkdir(folder);
    await run(['dpkg-deb', '--extract', await packageFile(debian, 'containernetworking-plugins'), folder]);
    await run(['tar', '-czf', join(folder, 'plugins.tgz'), '-C', join(folder, 'usr/lib/cni'), ...PLUGINS]);
  });
  return readFile(join(entry, 'plugins.tgz'));
}

/** Serves one archive, with its checksum, as every release of the CNI plugins. */
export function cniSite(archive: Buffer = Buffer.from('A stand-in for the CNI plugins\n')): Site {
  return ({ path }) => {
    const [found, , isChecksum] = CNI_FILE.exec(path) ?? [];
    if (!found) return Promise.resolve(undefined);
    const body = isChecksum ? Buffer.from(`${sha256(archive)}  ${basename(path, '.sha256')}\n`) : archive;
    return Promise.resolve({ body });
  };
}
