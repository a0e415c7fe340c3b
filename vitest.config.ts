import { defaultExclude, defineConfig } from 'vitest/config';

/** No test may ask the metadata service for credentials, or send telemetry. */
export const env = { AWS_EC2_METADATA_DISABLED: 'true', CDK_DISABLE_CLI_TELEMETRY: 'true' };

export default defineConfig({
  test: {
    env,
    fsModuleCache: true,
    // No test is about speed, so a busy machine must not fail one.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    projects: [
      // Core's files share their modules, as loading those takes longer than most files' tests. None may use vi.mock.
      { extends: true, test: { name: 'core', include: ['packages/core/**/*.test.ts'], isolate: false } },
      { extends: true, test: { name: 'others', exclude: [...defaultExclude, 'packages/core/**'] } },
    ],
    coverage: {
      include: ['packages/core/src/{steps,api}/**/*.ts'],
      reporter: ['text-summary', 'html'],
      thresholds: { 'packages/core/src/steps/**': { lines: 85 }, 'packages/core/src/api/**': { lines: 85 } },
    },
  },
});
