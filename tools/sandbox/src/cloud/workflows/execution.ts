import { setImmediate } from 'node:timers/promises';
import type { RunOptions } from 'aws-local-stepfunctions';
import type { Outcome } from '../lambda/environment.ts';
import type { Definition } from './definition.ts';
import { appendEvent, type HistoryEvent } from './history.ts';

export const STATE_BYTES = 256 * 1024;
const HISTORY_EVENTS = 25_000;

const LAST_EVENT = {
  SUCCEEDED: 'ExecutionSucceeded',
  FAILED: 'ExecutionFailed',
  TIMED_OUT: 'ExecutionTimedOut',
  ABORTED: 'ExecutionAborted',
} as const;

interface Result {
  output?: string;
  error?: string;
  cause?: string;
}

/** As DescribeExecution gives it. Dates are seconds since the epoch. */
export interface Description extends Result {
  readonly executionArn: string;
  readonly stateMachineArn: string;
  readonly name: string;
  readonly input: string;
  readonly startDate: number;
  stopDate?: number;
  status: 'RUNNING' | keyof typeof LAST_EVENT;
}

export interface Execution {
  readonly description: Description;
  readonly history: readonly HistoryEvent[];
  /** A function that is running carries on, as on AWS, but its result is dropped. */
  stop(reason: Omit<Result, 'output'>): void;
}

type Handlers = NonNullable<NonNullable<RunOptions['overrides']>['taskResourceLocalHandlers']>;
type Json = Parameters<Handlers[string]>[0];

/** The interpreter neither retries nor catches an error with these marks. */
const ENDED = Object.assign(new Error('The execution has ended.'), { isRetryable: false, isCatchable: false });

/** Runs a definition, adding what the interpreter lacks: AWS's history, its limits and its form of a Lambda error. */
export function startExecution(
  definition: Definition,
  request: Pick<Description, 'executionArn' | 'stateMachineArn' | 'name' | 'input'>,
  invoke: (functionArn: string, payload: string) => Promise<Outcome>,
): Execution {
  const description: Description = { ...request, startDate: Date.now() / 1000, status: 'RUNNING' };
  const history: HistoryEvent[] = [];
  const isRunning = () => description.status === 'RUNNING';

  function end(status: keyof typeof LAST_EVENT, result: Result): void {
    if (!isRunning()) return;
    Object.assign(description, result, { status, stopDate: Date.now() / 1000 });
    appendEvent(history, LAST_EVENT[status], result);
    run.abort();
  }

  function record(type: string, details?: Result & { input?: string; name?: string; resource?: string }): void {
    if (Buffer.byteLength(details?.input ?? details?.output ?? '') > STATE_BYTES) {
      const cause = `The data at ${type} has a size exceeding the maximum number of bytes service limit.`;
      end('FAILED', { error: 'States.DataLimitExceeded', cause });
    } else if (history.length === HISTORY_EVENTS - 1) {
      const cause = `The execution reached the maximum number of history events (${HISTORY_EVENTS}).`;
      end('FAILED', { error: 'States.Runtime', cause });
    }
    if (isRunning()) appendEvent(history, type, details);
  }

  async function task(resource: string, event: Json): Promise<Json> {
    // Lets the events that led here reach the history first.
    await setImmediate();
    const input = JSON.stringify(event);
    record('LambdaFunctionScheduled', { resource, input });
    record('LambdaFunctionStarted');
    if (!isRunning()) throw ENDED;
    const { payload, error } = await invoke(resource, input);
    if (!error) {
      record('LambdaFunctionSucceeded', { output: payload });
      return JSON.parse(payload) as Json;
    }
    const cause = JSON.stringify(error).slice(0, 32_768);
    record('LambdaFunctionFailed', { error: error.errorType, cause });
    throw Object.assign(new Error(cause), { name: error.errorType });
  }

  const handlers = [...definition.functions].map(([state, arn]) => [state, (event: Json) => task(arn, event)] as const);
  const run = definition.machine.run(JSON.parse(request.input) as Json, {
    overrides: { taskResourceLocalHandlers: Object.fromEntries(handlers) },
    context: {
      Execution: { Id: request.executionArn, Name: request.name },
      StateMachine: { Id: request.stateMachineArn },
    },
  });
  record('ExecutionStarted', { input: request.input });

  async function follow(): Promise<void> {
    for await (const event of run.eventLogs) {
      if (event.type === 'StateEntered') {
        const { type, name, input } = event.state;
        record(`${type}StateEntered`, { name, input: JSON.stringify(input) });
      } else if (event.type === 'StateExited') {
        const { type, name, output } = event.state;
        record(`${type}StateExited`, { name, output: JSON.stringify(output) });
      } else if (/^(MapIteration|ParallelBranch)/.test(event.type)) record(event.type);
    }
  }

  void Promise.allSettled([run.result, follow()]).then(([result]) => {
    if (result.status === 'fulfilled') return end('SUCCEEDED', { output: JSON.stringify(result.value) });
    const thrown = result.reason as Error;
    if (thrown.name === 'ExecutionTimeoutError') return end('TIMED_OUT', { error: 'States.Timeout' });
    const { name, message } = thrown.cause instanceof Error ? thrown.cause : thrown;
    end('FAILED', { error: name, cause: message });
  });

  return { description, history, stop: (reason) => end('ABORTED', reason) };
}
