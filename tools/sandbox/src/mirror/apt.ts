import { mkdir, readdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { cached } from '../programs/cache.ts';
import type { Debian } from '../programs/debian.ts';
import { sha256 } from './digest.ts';
import type { Resource, Site } from './site.ts';

const packageFiles = async (debian: Debian): Promise<string[]> =>
  (await readdir(debian.packages)).filter((file) => file.endsWith('.deb'));

/** Returns the path of a Packages file that lists the installable packages. */
export async function aptIndex(debian: Debian): Promise<string> {
  const entry = await cached(`packages-${debian.key}`, async (folder, run) => {
    const stanzas = (await packageFiles(debian)).map(async (file) => {
      const path = join(debian.packages, file);
      const [fields, content] = await Promise.all([run(['dpkg-deb', '--field', path]), readFile(path)]);
      return `${fields}Filename: ${file}\nSize: ${content.length}\nSHA256: ${sha256(content)}\n`;
    });
    await mkdir(folder);
    await writeFile(join(folder, 'Packages'), (await Promise.all(stanzas)).join('\n'));
  });
  return join(entry, 'Packages');
}

/** A flat, unsigned apt repository under /debian. */
export async function aptSite(debian: Debian): Promise<Site> {
  const index = await readFile(await aptIndex(debian));
  const release = `Date: Mon, 01 Jan 2024 00:00:00 UTC\nSHA256:\n ${sha256(index)} ${index.length} Packages\n`;
  const resources = new Map<string, Resource>([
    ['/debian/Release', { body: Buffer.from(release) }],
    ['/debian/Packages', { body: index }],
  ]);
  for (const file of await packageFiles(debian)) {
    resources.set(`/debian/${file}`, { body: { file: join(debian.packages, file) } });
  }
  return ({ path }) => Promise.resolve(resources.get(path));
}
