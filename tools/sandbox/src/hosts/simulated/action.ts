import { setTimeout } from 'node:timers/promises';
import type { Host } from './host.ts';

export interface Turn {
  readonly host: Host;
  /** Aborted when the host goes down or the command's time is up. */
  readonly signal: AbortSignal;
}

export type Result = { readonly status?: number; readonly output: string } | undefined;

/** The model of one `do_` function of the node scripts, with the same arguments. */
export type Handler = (turn: Turn, given: readonly string[]) => Result | Promise<Result>;

/** Whether the condition came true in time. */
export async function waitFor(
  { signal }: Turn,
  seconds: number,
  condition: () => boolean | Promise<boolean>,
): Promise<boolean> {
  const deadline = Date.now() + seconds * 1000;
  for (let pause = 10; !(await condition()); pause = Math.min(pause * 1.5, 500)) {
    if (Date.now() > deadline) return false;
    await setTimeout(pause);
    signal.throwIfAborted();
  }
  return true;
}
