import { problemFor } from '@drover/core/api';
import { HAND_OVER_PHASE } from '@drover/core/model';
import { execute, functionsOver, retrierFor } from '@drover/core/testing';
import { createAccount } from './account.ts';
import { aws, createLambdas, type Interceptor } from './lambdas.ts';
import { sleep } from './time.ts';

/** A deployed Drover: its real API and workers, under core's stand-in for the state machines. */
export async function deployDrover(intercept: Interceptor) {
  const account = await createAccount();
  const { executions } = account.aws.sfn;
  const { invoke, errors, metrics, runtime } = createLambdas(account.answer, intercept);
  const { workers, routes, watch } = functionsOver(runtime, aws);
  account.aws.intercept('StartExecution', async ({ name }, proceed) => {
    const output = await proceed();
    const execution = executions.get(name);
    execution.ended ??= Array.fromAsync(execute({ clock: account.aws.clock, invoke: runStep }, execution));
    return output;
  });

  /** Counts the running steps of each cluster. */
  const steps = new Map<string, number>();
  function runStep(worker: string, input) {
    // Handing over touches no machine, and ends after its successor has begun. Work on tokens and copies takes no lock.
    if (
      input.phase === HAND_OVER_PHASE.name ||
      ['tokens', 'copy'].includes(executions.get(input.operation)?.stateMachine)
    )
      return invoke(`${input.round} ${input.phase}`, () => workers[worker](input));
    const count = (change: number) => steps.set(input.cluster, (steps.get(input.cluster) ?? 0) + change);
    const others = steps.get(input.cluster) ?? 0;
    count(1);
    const checked = (outcome) => {
      const waitsAtOnce = !outcome.done && outcome.waitSeconds > 0 && Date.now() - began < 1000;
      if (others > 0 && !waitsAtOnce) errors.push(`"${input.phase}" ran while another step was running`);
      return outcome;
    };
    const began = Date.now();
    return invoke(`${input.round} ${input.phase}`, () => workers[worker](input).then(checked)).finally(() => count(-1));
  }

  /** A request that dies or fails at AWS is sent again, as the CLI does. */
  async function request(route: string, { path = {}, query = {}, body = undefined } = {}) {
    for (let attempt = 0; ; attempt++) {
      const sent = { path, query, body: body && JSON.stringify(body), caller: 'tester' };
      const reply = await invoke(route, () => routes[route](sent)).catch((error) => {
        const problem = retrierFor(error) ? { status: 503 } : problemFor(error);
        if (problem.code === 'INTERNAL_ERROR') errors.push(error.stack);
        return { status: problem.status, body: problem };
      });
      if (reply.status !== 503 || attempt === 100) return reply;
      await sleep(1000);
    }
  }

  const check = () => invoke('check', () => watch({}));
  const checkDemand = () => invoke('demand', () => watch({ demand: true }));

  return { ...account, executions, errors, metrics, check, checkDemand, request };
}

export type Drover = Awaited<ReturnType<typeof deployDrover>>;
