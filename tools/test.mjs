// Usage: node tools/run.mjs tools/test.mjs [CHECK...]
//        node tools/run.mjs tools/test.mjs --e2e [FILE...]
// Goes on after a failure, so that one run shows them all.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { globSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { ensureHostTools } from '@drover/sandbox/programs/host-tools';

const args = process.argv.slice(2);
const allScenarios = args[0] === '--e2e';
const files = allScenarios ? args.slice(1) : [];

const scenarios = (project) => () => [
  ...['vitest', 'run', '--config=vitest.e2e.config.ts', `--project=${project}`, '--reporter=verbose'],
  ...(files.length > 0 ? ['--passWithNoTests', ...files] : []),
];

const CHECKS = {
  containers: scenarios('containers'),
  lint: () => ['eslint', '--max-warnings=0', '.'],
  types: () => ['tsc', '--project', 'tsconfig.json', '--noEmit'],
  async shell() {
    await ensureHostTools(['shellcheck'], console.error);
    const scripts = globSync('{e2e,packages,tools}/**/*.sh', { exclude: ['**/node_modules', '**/dist'] });
    return ['shellcheck', '--external-sources', '.ci/run', 'tools/drover', ...scripts];
  },
  unit: () => ['vitest', 'run'],
  simulated: scenarios('simulated'),
};

const names = allScenarios ? ['containers', 'simulated'] : args.length > 0 ? args : Object.keys(CHECKS);
const unknown = names.find((name) => !Object.hasOwn(CHECKS, name));
if (unknown) {
  console.error(`There is no check named ${unknown}. Choose from: ${Object.keys(CHECKS).join(', ')}.`);
  process.exit(2);
}

const env = {
  ...process.env,
  AWS_EC2_METADATA_DISABLED: 'true',
  CDK_DISABLE_CLI_TELEMETRY: 'true',
  DROVER_SHORT: allScenarios ? '' : 'true',
};
const summary = [];

async function runInTurn(checks) {
  for (const name of checks) {
    const started = Date.now();
    const [program, ...rest] = await CHECKS[name]();
    const child = spawn(program, rest, { stdio: ['ignore', 'pipe', 'pipe'], env });
    for (const input of [child.stdout, child.stderr]) {
      createInterface({ input }).on('line', (line) => line.trim() && console.log(`[${name}] ${line}`));
    }
    const [status] = await once(child, 'close');
    if (status !== 0) process.exitCode = 1;
    summary.push(`${name}: ${status === 0 ? 'ok' : 'FAILED'} (${Math.round((Date.now() - started) / 1000)} s)`);
  }
}

// The container scenarios take longest and mostly wait, so all the rest runs beside them.
const isContainers = (name) => name === 'containers';
await Promise.all([names.filter(isContainers), names.filter((name) => !isContainers(name))].map(runInTurn));
console.log(`\n${summary.join('\n')}`);
