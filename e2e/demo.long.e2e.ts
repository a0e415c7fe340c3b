import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { run, runDrover } from './testing/run.ts';

it('npm start runs a job on real Consul and Nomad, and cleans up', { timeout: 900_000 }, async ({ onTestFinished }) => {
  const directory = mkdtempSync(join(tmpdir(), 'drover-demo-'));
  const env = { ...process.env, DROVER_SANDBOX_DIR: directory };
  onTestFinished(async () => {
    await runDrover(['sandbox', 'down'], { env });
    rmSync(directory, { recursive: true });
  });

  const { status, stdout, stderr } = await run(['npm', 'start'], { env });
  expect(status, stdout + stderr).toBe(0);
  expect(stdout).toContain('with container hosts');
  expect(stdout).toContain('starter is ready: 8 nodes');
  expect(stdout).toMatch(/^hello from starter-client-\d$/m);
  expect(stdout).toContain('starter is deleted');
  expect((await runDrover(['sandbox', 'down'], { env })).stdout).toContain('No sandbox was running');
});
