import { existsSync } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { beforeEach, expect, test, vi } from 'vitest';
import { BROKEN_VERSIONS, startMirror } from '../mirror/mirror.ts';
import { downloadRelease } from './download.ts';
import { execute } from './execute.ts';
import { ensureProgram, VERSIONS } from './hashicorp.ts';

vi.mock('./conda.ts', () => ({ hasMicromamba: () => false }));

const log = () => undefined;
let folder, mirror;

beforeEach(async () => {
  folder = await mkdtemp(join(tmpdir(), 'drover-cache-'));
  vi.stubEnv('DROVER_CACHE_DIR', folder);
  mirror = await startMirror({ hosts: 'simulated', log });
  return () => Promise.all([mirror.close(), rm(folder, { recursive: true })]);
});

test('without micromamba, Nomad comes from the release site, once', async () => {
  const file = await ensureProgram('nomad', log, mirror.releases);
  expect(await execute([file])).toBe(`A stand-in for nomad v${VERSIONS.nomad}\n`);

  await ensureProgram('nomad', log, mirror.releases);
  expect(mirror.requests.filter(({ path }) => path.endsWith('.zip'))).toHaveLength(1);
});

test.each([
  ['checksum', 'CHECKSUM_MISMATCH'],
  ['signature', 'SIGNATURE_INVALID'],
  ['missing', 'RELEASE_NOT_FOUND'],
])('a broken release (%s) fails with %s and is never written', async (fault, code) => {
  const file = join(folder, 'nomad');
  const release = { program: 'nomad', version: BROKEN_VERSIONS[fault] };
  await expect(downloadRelease(mirror.releases, release, file)).rejects.toMatchObject({ failure: { code } });
  expect(existsSync(file)).toBe(false);
});
