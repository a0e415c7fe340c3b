// Applies one cluster file and then a second on the fault sweep's rig, and prints what the second took.
// Standard input: { "latency": ..., "files": [FIRST, SECOND] }, as tools/bench/src/rows/roll.ts gives it.
import { json } from 'node:stream/consumers';
import { useSeededChance } from '../faults/rig/chance.ts';
import { adjustModules } from '../faults/rig/loading.ts';
import { simulate, sleep, useVirtualTime } from '../faults/rig/time.ts';

const { latency, files } = await json(process.stdin);

/** About as many records of nodes fit into DynamoDB's page of 1 MB. */
const WHOLE_PAGES = { file: '/testing/aws/dynamodb.ts', from: 'PAGE_ITEMS = 20', to: 'PAGE_ITEMS = 250' };
adjustModules(WHOLE_PAGES, []);
useSeededChance();
useVirtualTime();
const { rateLimiter } = await import('@drover/sandbox/gateway/rate-limits');
const { sdkError } = await import('../faults/rig/account.ts');
const { toForm } = await import('../faults/rig/shapes.ts');
const { startOperator } = await import('../stories/operator.ts');

const limit = rateLimiter(Date.now);
let calls: { step: string; action: string; at: number }[] = [];

await simulate(async () => {
  const operator = await startOperator(files[0].name, async ({ service, action, input, invocation }, proceed) => {
    calls.push({ step: invocation.step, action, at: Date.now() });
    try {
      limit(service, action, service === 'ec2' ? new URLSearchParams(toForm(input)) : undefined);
    } catch ({ code }) {
      sdkError(code);
    }
    return proceed();
  });
  Object.assign(operator.drover.ec2.latency, latency);
  await operator.apply(files[0]);
  const before = new Set((await operator.view()).nodes.map(({ instanceId }) => instanceId));
  // The rate limits' buckets fill again.
  await sleep(600_000);

  calls = [];
  const start = Date.now();
  const started = await operator.put(files[1]);
  for (const [, execution] of operator.drover.executions) await execution.ended;
  const [seconds, made] = [(Date.now() - start) / 1000, [...calls]];
  await operator.succeeded(started);
  const startOf = (step: string) => made.findIndex((call) => call.step === step);
  const firstRound = made.slice(
    startOf('0 Inspect machines'),
    made.findLastIndex(({ step }) => step === '0 Check health') + 1,
  );
  const measured = {
    seconds,
    replaced: (await operator.view()).nodes.filter(({ instanceId }) => !before.has(instanceId)).length,
    rounds: new Set(made.flatMap(({ step }) => (step.endsWith('Choose nodes') ? step : []))).size,
    calls: made.length,
    commands: made.filter(({ action }) => action === 'SendCommand').length,
    firstRound: { seconds: (firstRound.at(-1).at - firstRound[0].at) / 1000, calls: firstRound.length },
  };
  console.log(JSON.stringify(measured));
});
