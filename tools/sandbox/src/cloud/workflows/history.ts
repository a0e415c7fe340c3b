/** As GetExecutionHistory gives it: the details are under a key that follows from the type. */
export interface HistoryEvent {
  readonly id: number;
  readonly previousEventId: number;
  readonly type: string;
  /** Seconds since the epoch. */
  readonly timestamp: number;
  readonly [details: string]: unknown;
}

export function appendEvent(history: HistoryEvent[], type: string, details?: object): void {
  const kind = /State(Entered|Exited)$/.exec(type)?.[0] ?? type;
  history.push({
    id: history.length + 1,
    previousEventId: history.length,
    type,
    timestamp: Date.now() / 1000,
    [`${kind.charAt(0).toLowerCase()}${kind.slice(1)}EventDetails`]: details,
  });
}
