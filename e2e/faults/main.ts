// Usage: npm run faults -- [--mutant NAME] [SEED...]
import { parseArgs } from 'node:util';
import { MUTANTS } from './mutants.ts';
import { useSeededChance } from './rig/chance.ts';
import { adjustModules } from './rig/loading.ts';
import { useVirtualTime } from './rig/time.ts';

function refuse(message: string): never {
  console.error(message);
  process.exit(2);
}

const { values, positionals } = parseArgs({ options: { mutant: { type: 'string' } }, allowPositionals: true });
const mutant =
  values.mutant && (MUTANTS[values.mutant] ?? refuse(`The mutants are: ${Object.keys(MUTANTS).join(', ')}.`));

adjustModules(mutant);
useSeededChance();
useVirtualTime();
const { runsOf } = await import('./runs.ts');

const tally = new Map<string, { runs: number; faults: number; failed: number }>();

async function runAll(seed: string) {
  for await (const { seed: ran, struck, error } of runsOf(seed)) {
    const name = ran.split('/').slice(0, 2).join('/');
    if (!tally.has(name)) console.error(`Running ${name}`);
    const { runs = 0, faults = 0, failed = 0 } = tally.get(name) ?? {};
    tally.set(name, { runs: runs + 1, faults: faults + struck.length, failed: failed + Number(Boolean(error)) });
    if (!error) continue;
    console.log(`FAILED, with the seed ${ran}\n  ${error}\n  Last struck: ${struck.slice(-3).join(', ') || 'nothing'}`);
    process.exitCode = 1;
    if (mutant) return;
  }
}

for (const seed of positionals.length > 0 ? positionals : [mutant?.seed ?? 'all']) {
  await runAll(seed).catch((error) => (error instanceof RangeError ? refuse(error.message) : Promise.reject(error)));
}
const total = (field: string) => [...tally.values()].reduce((sum, row) => sum + row[field], 0);
console.table(Object.fromEntries(tally));
console.log(`${total('faults')} faults in ${total('runs')} runs on simulated hosts; ${total('failed')} runs failed.`);
