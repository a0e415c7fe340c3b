import { globSync } from 'node:fs';
import { mkdir, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { cached, recipeKey } from '../programs/cache.ts';
import { hasMicromamba, installFromCondaForge } from '../programs/conda.ts';
import { packageFile, type Debian } from '../programs/debian.ts';
import type { Execute } from '../programs/execute.ts';
import { sha256 } from './digest.ts';
import type { Site } from './site.ts';

const CNI_FILE = /^\/cni\/(v[\d.]+)\/cni-plugins-linux-(?:amd64|arm64)-\1\.tgz(\.sha256)?$/;

const PLUGINS = /^(bridge|firewall|host-local|loopback|portmap)/;

const CONDA_VERSION = '1.3.0';

/** Nomad mends a job's network after a reboot only if the bridge plugin says that it is 1.3.0 or later. */
const BRIDGE = `#!/bin/sh
# This build does not know its own version.
[ -n "$CNI_COMMAND" ] || exec echo 'CNI bridge plugin v${CONDA_VERSION}'
exec "$0.real"
`;

/** Puts the plugins in a folder, from conda-forge or else in Debian's older build, and returns that folder. */
async function fetchPlugins(run: Execute, debian: Debian, folder: string): Promise<string> {
  if (!hasMicromamba()) {
    await run(['dpkg-deb', '--extract', await packageFile(debian, 'containernetworking-plugins'), folder]);
    return join(folder, 'usr/lib/cni');
  }
  await installFromCondaForge(run, folder, ['--no-deps', `cni-plugins=${CONDA_VERSION}`]);
  const [bridge = ''] = globSync(join(folder, '**/bridge'));
  await rename(bridge, `${bridge}.real`);
  await writeFile(bridge, BRIDGE, { mode: 0o755 });
  return dirname(bridge);
}

/** The five plugins that Nomad needs, laid out like the makers' archive. */
export async function cniArchive(debian: Debian): Promise<Buffer> {
  const entry = await cached(`cni-${recipeKey(debian.key, BRIDGE)}`, async (folder, run) => {
    await mkdir(folder);
    const scratch = join(folder, 'scratch');
    const plugins = await fetchPlugins(run, debian, scratch);
    const members = (await readdir(plugins)).filter((name) => PLUGINS.test(name)).map((name) => `./${name}`);
    await run(['tar', '-czf', join(folder, 'plugins.tgz'), '-C', plugins, ...members]);
    await rm(scratch, { recursive: true });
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
