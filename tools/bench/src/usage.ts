import type { HistoryEvent } from '@drover/sandbox/cloud/workflows/history';
import type { InvocationReport } from '@drover/sandbox/cloud/lambda/lambdas';
import type { CallRecord, CommandRecord } from '@drover/sandbox/gateway/types';
import { sum, timed } from './row.ts';
import type { Sandbox } from './sandbox.ts';

/** All that the sandbox saw during one piece of work. */
export interface Usage {
  readonly seconds: number;
  readonly calls: readonly CallRecord[];
  readonly commands: readonly CommandRecord[];
  readonly invocations: readonly InvocationReport[];
  readonly histories: readonly (readonly HistoryEvent[])[];
}

export async function measure(sandbox: Sandbox, work: () => Promise<unknown>): Promise<Usage> {
  const start = Date.now();
  const seconds = await timed(work);
  return {
    seconds,
    calls: (await sandbox.calls()).filter(({ time }) => time >= start),
    commands: (await sandbox.commands()).filter(({ requestedAt }) => requestedAt >= start),
    invocations: (await sandbox.invocations()).filter(({ startedAt }) => startedAt >= start),
    histories: (await sandbox.executions()).filter((one) => one.startDate * 1000 >= start).map((one) => one.history),
  };
}

/** Step Functions bills each state that is entered, each retry, and the start and the end. */
export function transitions({ histories }: Pick<Usage, 'histories'>): number {
  const billed = /StateEntered$|^LambdaFunctionFailed$|^Execution/;
  return histories.flat().filter(({ type }) => billed.test(type)).length;
}

export const lambdaSeconds = ({ invocations }: Pick<Usage, 'invocations'>): number =>
  sum(invocations.map(({ milliseconds }) => milliseconds)) / 1000;

export const throttled = ({ calls }: Pick<Usage, 'calls'>): number =>
  calls.filter(({ outcome }) => /^(RequestLimitExceeded|Throttling)/.test(outcome)).length;

/** The longest chain of commands in which each was sent after the one before it had ended. */
export function roundTripsInSequence({ commands }: Pick<Usage, 'commands'>): number {
  const spans = commands.map(({ requestedAt, invocations }) => ({
    start: requestedAt,
    end: Math.max(...invocations.map(({ endedAt }) => endedAt ?? Infinity)),
  }));
  let [count, free] = [0, -Infinity];
  for (const { start, end } of spans.toSorted((a, b) => a.end - b.end)) {
    if (start >= free) [count, free] = [count + 1, end];
  }
  return count;
}

/** The seconds in which the emulator was at work on at least one call. */
export function emulatorSeconds({ calls }: Pick<Usage, 'calls'>): number {
  let [total, free] = [0, -Infinity];
  for (const { time, milliseconds } of calls.toSorted((a, b) => a.time - b.time)) {
    total += Math.max(0, time + milliseconds - Math.max(time, free));
    free = Math.max(free, time + milliseconds);
  }
  return total / 1000;
}
