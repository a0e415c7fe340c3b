import { pinRelease } from '@drover/core/resources';
import { beforeEach, expect, test } from 'vitest';
import { sha256 } from './digest.ts';
import { startMirror } from './mirror.ts';

let mirror;

beforeEach(async () => {
  mirror = await startMirror({ hosts: 'simulated', log: console.error });
  return () => mirror.close();
});

test('the archives of both architectures match the signed list', async () => {
  const { archives } = await pinRelease(mirror.releases, 'consul', '1.22.0', ['amd64', 'arm64']);
  for (const archive of [archives.amd64, archives.arm64]) {
    expect(sha256(await (await fetch(archive.url)).bytes())).toBe(archive.sha256);
  }
});

test('what it does not have is a 404, and is logged', async () => {
  const path = '/nomad/1.2.3/nomad_1.2.3_linux_riscv64.zip';
  expect((await fetch(mirror.url + path, { headers: { via: '1.1 proxy' } })).status).toBe(404);
  expect(mirror.requests).toEqual([{ method: 'GET', path, status: 404, via: '1.1 proxy' }]);
});

test('an image that no host could pull is refused', () => {
  const image = { layer: Buffer.alloc(0) };
  expect(() => mirror.addImage('busybox', image)).toThrow('needs a tag');
  expect(() => mirror.addImage('registry.example/busybox:1', image)).toThrow(/Docker Hub and public.ecr.aws.* only/);
});
