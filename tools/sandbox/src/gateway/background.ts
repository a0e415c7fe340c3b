/** The work that goes on after a reply: state changes, commands. Jobs with the same key run in turn. */
export interface Background {
  run(key: string, job: () => Promise<void>): void;
  /** For work that may never end, such as a script on a host: `close` does not wait for it. */
  detach(key: string, work: Promise<void>): void;
  /** Resolves when the jobs queued so far under the key have ended. */
  settled(key: string): Promise<void>;
  /** Rejects when the gateway closes, which ends the job that waits. */
  wait(seconds: number): Promise<void>;
  /** Waits for the jobs that are inside a call to the hosts, so that none outlives them. */
  close(): Promise<void>;
}

export function startBackground(log: (message: string) => void): Background {
  const tails = new Map<string, Promise<void>>();
  const sleepers = new Set<() => void>();
  let closed = false;
  const report = (key: string) => (error: unknown) => (closed ? undefined : log(`gateway: ${key}: ${String(error)}`));
  return {
    detach: (key, work) => void work.catch(report(key)),
    run(key, job) {
      const tail = (tails.get(key) ?? Promise.resolve())
        .then(() => (closed ? undefined : job()))
        .catch(report(key))
        .finally(() => tails.get(key) === tail && tails.delete(key));
      tails.set(key, tail);
    },
    settled: async (key) => tails.get(key),
    wait: (seconds) =>
      new Promise((resolve, reject) => {
        const timer = setTimeout(() => (sleepers.delete(cancel), resolve()), Math.max(0, seconds * 1000));
        function cancel() {
          clearTimeout(timer);
          reject(new Error('The gateway has closed.'));
        }
        if (closed) cancel();
        else sleepers.add(cancel);
      }),
    async close() {
      closed = true;
      sleepers.forEach((cancel) => cancel());
      await Promise.all(tails.values());
    },
  };
}
