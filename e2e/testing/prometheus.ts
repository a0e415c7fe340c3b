import { cached } from '@drover/sandbox/programs/cache';
import { forHosts, pathOnHosts } from '@drover/sandbox/programs/for-hosts';
import { copyFile, mkdir, rm } from 'node:fs/promises';
import { join } from 'node:path';

/** Returns the path at which container hosts find Debian 13's Prometheus. */
export async function prometheusOnHosts() {
  const entry = await cached(forHosts('prometheus-trixie'), async (folder, run) => {
    const scratch = join(folder, 'scratch');
    await mkdir(folder);
    await run(['mmdebstrap', '--quiet', '--variant=extract', '--include=prometheus', 'trixie', scratch]);
    await copyFile(join(scratch, 'usr/bin/prometheus'), join(folder, 'prometheus'));
    await rm(scratch, { recursive: true });
  });
  return join(pathOnHosts(entry), 'prometheus');
}
