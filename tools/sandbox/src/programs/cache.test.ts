import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { beforeEach, expect, test, vi } from 'vitest';
import { cached } from './cache.ts';

beforeEach(async () => {
  const folder = await mkdtemp(join(tmpdir(), 'drover-cache-'));
  vi.stubEnv('DROVER_CACHE_DIR', folder);
  return () => rm(folder, { recursive: true });
});

test('callers that arrive together share one build', async () => {
  const build = vi.fn((folder) => mkdir(folder));
  const folders = await Promise.all([1, 2, 3].map(() => cached('entry', build)));
  expect(build).toHaveBeenCalledOnce();
  expect(new Set(folders).size).toBe(1);
});

test('a build that failed halfway is started again from nothing', async () => {
  const halfway = async (folder, run) => {
    await mkdir(folder);
    await writeFile(join(folder, 'half'), '');
    await run(['sh', '-c', 'echo "disk" "full" >&2; exit 1']);
  };
  await expect(cached('entry', halfway)).rejects.toThrow('disk full');
  expect(await readdir(await cached('entry', (folder) => mkdir(folder)))).toEqual([]);
});

test('an entry that was deleted is built again', async () => {
  const build = (folder) => mkdir(folder);
  await rm(await cached('entry', build), { recursive: true });
  expect(existsSync(await cached('entry', build))).toBe(true);
});
