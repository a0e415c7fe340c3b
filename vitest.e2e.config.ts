import { defineConfig } from 'vitest/config';
import { env } from './vitest.config.ts';
import { VM_SUITE } from './vitest.vms.config.ts';

/** A file that is not listed here is taken to need container hosts. */
const WITHOUT_CONTAINERS = [
  'e2e/{api,company,faults,manual,review,stories}.e2e.ts',
  'e2e/{changes,copies,guides,hostile,leaving-terraform,networks,package,rancher-aws,rancher-simulated,reload,selftest,sequences,servers,target-groups,upgrade,upkeep,vault-changes,workloads}.long.e2e.ts',
  '{packages,tools/sandbox/src/gateway}/**/*.e2e.ts',
];

/** Two cores hold two small container sandboxes at a time. These are too large for that, and run afterwards. */
const LARGE = ['e2e/{demo,rancher,roll}.long.e2e.ts'];

/** `npm test` leaves the long scenarios out, and needs the second core for its other checks. */
const isShort = Boolean(process.env.DROVER_SHORT);

const project = (name: string, groupOrder: number, maxWorkers: number, include: string[], exclude: string[] = []) => ({
  test: {
    name,
    include,
    exclude: ['**/node_modules/**', VM_SUITE, ...exclude, ...(isShort ? ['**/*.long.e2e.ts'] : [])],
    env,
    maxWorkers,
    sequence: { groupOrder },
    testTimeout: 600_000,
    hookTimeout: 900_000,
  },
});

export default defineConfig({
  test: {
    projects: [
      project('simulated', 1, 1, WITHOUT_CONTAINERS),
      project('containers', 2, isShort ? 1 : 2, ['{e2e,tools}/**/*.e2e.ts'], [...WITHOUT_CONTAINERS, ...LARGE]),
      project('containers-large', 3, 1, LARGE),
    ],
  },
});
