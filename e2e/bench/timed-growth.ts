// Submits a job that needs a new client just after a check of demand, on the fault sweep's rig, and prints how long it waited.
// Standard input: { "latency": ..., "file": ..., "checkSeconds": ... }, as tools/bench/src/rows/autoscale.ts gives it.
import { json } from 'node:stream/consumers';
import { useSeededChance } from '../faults/rig/chance.ts';
import { adjustModules } from '../faults/rig/loading.ts';
import { simulate, sleep, useVirtualTime } from '../faults/rig/time.ts';

const { latency, file, checkSeconds } = await json(process.stdin);

adjustModules();
useSeededChance();
useVirtualTime();
const { largeJob } = await import('../faults/autoscaled.ts');
const { askerOf } = await import('../faults/host.ts');
const { startOperator } = await import('../stories/operator.ts');

await simulate(async () => {
  const operator = await startOperator(file.name);
  const { drover } = operator;
  Object.assign(drover.ec2.latency, latency);
  await operator.apply(file);
  const nomad = askerOf(drover, 'nomad', await operator.instanceOf('server-1'), await operator.credentials());

  const checkedAt = Date.now();
  await drover.checkDemand();
  const idleCheck = (Date.now() - checkedAt) / 1000;
  await nomad('jobs', largeJob('web', 1));
  await sleep(checkedAt + checkSeconds * 1000 - Date.now());
  const next = Date.now();
  await drover.checkDemand();
  const decided = Date.now();
  while (!(await nomad('job/web/allocations')).some(({ ClientStatus }) => ClientStatus === 'running')) {
    if (Date.now() - decided > 3_600_000) throw new Error('The job has not run within an hour.');
    await sleep(100);
  }
  const measured = { idleCheck, check: (decided - next) / 1000, launch: (Date.now() - decided) / 1000 };
  await operator.succeeded({ id: [...drover.executions.keys()].at(-1) });
  console.log(JSON.stringify(measured));
});
