import type { HistoryEvent } from '@drover/sandbox/cloud/workflows/history';
import { inSeconds, sum, whole, type Table } from './row.ts';
import type { Usage } from './usage.ts';

interface Span {
  readonly name: string;
  readonly start: number;
  end: number;
}

/** A phase lasts from its first run until the next phase begins, in milliseconds since the epoch. */
function phasesOf(history: readonly HistoryEvent[]): Span[] {
  const spans: Span[] = [];
  for (const { type, timestamp, stateEnteredEventDetails } of history) {
    const [last, at] = [spans.at(-1), timestamp * 1000];
    if (last) last.end = at;
    if (type !== 'TaskStateEntered') continue;
    const { name } = stateEnteredEventDetails as { name: string };
    if (name !== last?.name) spans.push({ name, start: at, end: at });
  }
  return spans;
}

/** Where the time of one operation went. */
export function timeline({ seconds, histories, calls, commands }: Usage, heading = 'Phase'): Table {
  const phases = phasesOf(histories[0] ?? []);
  const lines = phases.map(({ name, start, end }) => {
    const during = (at: number): boolean => at >= start && at < end;
    const counts = [
      calls.filter(({ time }) => during(time)),
      commands.filter(({ requestedAt }) => during(requestedAt)),
    ];
    return [name, inSeconds((end - start) / 1000), ...counts.map(({ length }) => whole(length))];
  });
  const outside = seconds - sum(phases.map(({ start, end }) => end - start)) / 1000;
  return [
    [heading, 'Time', 'AWS calls', 'Commands'],
    ...lines,
    ['The CLI and its requests, before and after', inSeconds(outside), '', ''],
    ['In all', inSeconds(seconds), whole(calls.length), whole(commands.length)],
  ];
}
