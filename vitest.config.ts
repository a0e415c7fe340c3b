import { defineConfig } from 'vitest/config';

// No test is about speed, so a busy machine must not fail one.
export default defineConfig({ test: { testTimeout: 120_000, hookTimeout: 120_000 } });
