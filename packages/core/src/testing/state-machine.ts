import type { Clock } from '../clock.ts';
import {
  FAILURE_PHASE,
  HAND_OVER_PHASE,
  ROUND_START,
  WORKFLOWS,
  type Phase,
  type StepInput,
  type StepOutcome,
} from '../model/phases.ts';
import { RETRIERS, type Retrier } from '../model/retries.ts';
import type { Execution } from './aws/step-functions.ts';

const MAX_ROUNDS = 150;

interface Deps {
  readonly clock: Clock;
  invoke(worker: string, input: StepInput): Promise<StepOutcome>;
  /** Runs what else happens while a step waits. */
  meanwhile?(): Promise<unknown>;
}

export const retrierFor = (error: Error) => RETRIERS.find(({ errors }) => errors.includes(error.name));

/** A pause with jitter is given its mean length, so that a run can be repeated. */
const pauseSeconds = ({ intervalSeconds, backoffRate, maxDelaySeconds = Infinity, jitter }: Retrier, attempt: number) =>
  Math.min(intervalSeconds * backoffRate ** attempt, maxDelaySeconds) / (jitter ? 2 : 1);

/** Returns nothing if the execution is ended from outside. */
async function runPhase({ clock, invoke, meanwhile }: Deps, execution: Execution, { name, worker }: Phase, input) {
  const attempts = new Map<Retrier, number>();
  while (execution.status === 'RUNNING') {
    try {
      const outcome = await invoke(worker, { ...input, phase: name });
      if (outcome.done) return outcome;
      attempts.clear();
      await meanwhile?.();
      await clock.sleep(outcome.waitSeconds * 1000);
    } catch (error) {
      const retrier = retrierFor(error);
      const attempt = attempts.get(retrier) ?? 0;
      if (!retrier || attempt === retrier.maxAttempts) throw error;
      attempts.set(retrier, attempt + 1);
      await clock.sleep(pauseSeconds(retrier, attempt) * 1000);
    }
  }
  return undefined;
}

/** A stand-in for the state machines, from the same phases and retriers. It yields each phase's name before it runs. */
export async function* execute(deps: Deps, execution: Execution): AsyncGenerator<string, void> {
  const phases: readonly Phase[] = WORKFLOWS[execution.stateMachine];
  const named = (name: string) => [...phases, HAND_OVER_PHASE].find((phase) => phase.name === name);
  const { outcome: first, ...ids } = JSON.parse(execution.input);
  let [{ round }, status] = [first, 'SUCCEEDED'];
  try {
    for (let phase = round > 0 ? named(ROUND_START) : phases[0]; phase;) {
      yield phase.name;
      const outcome = await runPhase(deps, execution, phase, { ...ids, round });
      if (!outcome || phase === HAND_OVER_PHASE) break;
      if ((round = outcome.round) > MAX_ROUNDS) throw new Error('The rounds never end.');
      phase = outcome.jump ? named(outcome.jump) : phases[phases.indexOf(phase) + 1];
    }
  } catch ({ name, message }) {
    yield FAILURE_PHASE.name;
    const error = { Error: name, Cause: message };
    await runPhase(deps, execution, FAILURE_PHASE, { ...ids, round, error }).catch(() => undefined);
    status = 'FAILED';
  }
  if (execution.status === 'RUNNING') Object.assign(execution, { status, stopDate: new Date(deps.clock.now()) });
}
