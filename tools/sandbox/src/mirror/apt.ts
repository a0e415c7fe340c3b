import { mkdir, readdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { cached } from '../programs/cache.ts';
import type { Debian } from '../programs/debian.ts';
import { sha256 } from './digest.ts';
import type { Resource, Site } from './site.ts';

/** apt keeps a version's epoch in the file's name as %3a, which is awkward in a URL. */
const publicName = (file: string): string => file.replace(/_\d+%3a/, '_');

/** A flat, unsigned apt repository under /debian. */
export async function aptSite(debian: Debian): Promise<Site> {
  const files = (await readdir(debian.packages)).filter((file) => file.endsWith('.deb'));
  const entry = await cached(`apt-index-${debian.key}`, async (folder, run) => {
    const stanzas = files.map(async (file) => {
      const path = join(debian.packages, file);
      const [fields, content] = await Promise.all([run(['dpkg-deb', '--field', path]), readFile(path)]);
      return `${fields}Filename: ${publicName(file)}\nSize: ${content.length}\nSHA256: ${sha256(content)}\n`;
    });
    await mkdir(folder);
    await writeFile(join(folder, 'Packages'), (await Promise.all(stanzas)).join('\n'));
  });

  const index = await readFile(join(entry, 'Packages'));
  const release = `Date: Thu, 01 Jan 2026 00:00:00 UTC\nSHA256:\n ${sha256(index)} ${index.length} Packages\n`;
  const resources = new Map<string, Resource>([
    ['/debian/Release', { body: Buffer.from(release) }],
    ['/debian/Packages', { body: index }],
  ]);
  for (const file of files)
    resources.set(`/debian/${publicName(file)}`, { body: { file: join(debian.packages, file) } });
  return ({ path }) => Promise.resolve(resources.get(path));
}
