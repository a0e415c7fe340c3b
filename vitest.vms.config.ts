import { defineConfig } from 'vitest/config';
import { env } from './vitest.config.ts';

export const VM_SUITE = 'tools/sandbox/src/hosts/vms/*.e2e.ts';

/** The guest's processor is emulated, and on a busy machine a boot takes minutes. */
const TIMEOUT_MS = 1_800_000;

export default defineConfig({
  test: { include: [VM_SUITE], env, testTimeout: TIMEOUT_MS, hookTimeout: TIMEOUT_MS },
});
