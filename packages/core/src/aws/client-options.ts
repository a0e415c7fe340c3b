import type { Settings } from '../settings.ts';

interface ClientOptions {
  readonly region: string;
  readonly maxAttempts: number;
  readonly requestHandler: { connectionTimeout: number; requestTimeout: number; throwOnRequestTimeout: boolean };
}

/** By default the SDK waits for ever, so one stalled connection would use up a Lambda's whole time. */
export const clientOptions = (settings: Settings): ClientOptions => ({
  region: settings.region,
  maxAttempts: 5,
  requestHandler: { connectionTimeout: 5_000, requestTimeout: 25_000, throwOnRequestTimeout: true },
});
