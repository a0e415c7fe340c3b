// Usage: node tools/run.mjs tools/test.mjs [CHECK...]
// Runs every check, or the named ones, and goes on after a failure so that one run shows them all.
import { spawnSync } from 'node:child_process';
import { globSync } from 'node:fs';
import { ensureHostTools } from '@drover/sandbox/programs/host-tools';

const shellScripts = () => [
  '.ci/run',
  ...globSync('{e2e,packages,tools}/**/*.sh', { exclude: ['**/node_modules', '**/dist'] }),
];

const CHECKS = {
  lint: () => ['eslint', '--max-warnings=0', '.'],
  types: () => ['tsc', '--project', 'tsconfig.json', '--noEmit'],
  async shell() {
    await ensureHostTools(['shellcheck'], console.error);
    return ['shellcheck', '--external-sources', ...shellScripts()];
  },
  unit: () => ['vitest', 'run'],
  e2e: () => ['vitest', 'run', '--config', 'vitest.e2e.config.ts', '--exclude', '**/*.long.e2e.ts'],
};

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(CHECKS);
const unknown = names.find((name) => !Object.hasOwn(CHECKS, name));
if (unknown) {
  console.error(`There is no check named ${unknown}. Choose from: ${Object.keys(CHECKS).join(', ')}.`);
  process.exit(2);
}

const env = { ...process.env, AWS_EC2_METADATA_DISABLED: 'true', CDK_DISABLE_CLI_TELEMETRY: 'true' };
const summary = [];
for (const name of names) {
  console.error(`\n== ${name}`);
  const started = Date.now();
  const [program, ...args] = await CHECKS[name]();
  const passed = spawnSync(program, args, { stdio: 'inherit', env }).status === 0;
  if (!passed) process.exitCode = 1;
  summary.push(`${name}: ${passed ? 'ok' : 'FAILED'} (${Math.round((Date.now() - started) / 1000)} s)`);
}
console.error(`\n${summary.join('\n')}`);
