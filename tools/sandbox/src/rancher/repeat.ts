import { setTimeout as sleep } from 'node:timers/promises';

/** Works until it is stopped, and logs a failure once for as long as it stays the same. */
export async function repeat(
  milliseconds: number,
  work: () => Promise<unknown>,
  { log = console.error, signal }: { log?: (line: string) => void; signal?: AbortSignal } = {},
): Promise<void> {
  for (let last = ''; !signal?.aborted; await sleep(milliseconds)) {
    const failure = await work().then(
      () => '',
      (error: Error) => error.message,
    );
    if (failure && failure !== last) log(failure);
    last = failure;
  }
}

/** Tries until the work gives something. */
export async function until<T>(work: () => Promise<T | false | undefined>): Promise<T> {
  for (; ; await sleep(200)) {
    const result = await work().catch(() => undefined);
    if (result) return result;
  }
}
