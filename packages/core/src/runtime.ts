import type { Clock } from './clock.ts';
import type { Measure } from './metrics.ts';
import type { Settings } from './settings.ts';

type LogMethod = (message: string, fields?: Record<string, unknown>) => void;

export interface Log {
  readonly info: LogMethod;
  readonly warn: LogMethod;
  readonly error: LogMethod;
}

/** What an entry point hands to the core. */
export interface Runtime {
  readonly settings: Settings;
  readonly clock: Clock;
  readonly log: Log;
  readonly measure?: Measure;
}
