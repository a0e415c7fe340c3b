import { defineConfig } from 'vitest/config';

// The machine holds one container sandbox at a time, so the files run in turn.
export default defineConfig({
  test: {
    include: ['{e2e,packages,tools}/**/*.e2e.ts'],
    fileParallelism: false,
    testTimeout: 300_000,
    hookTimeout: 900_000,
  },
});
