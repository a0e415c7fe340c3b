export type Queue = <T>(work: () => Promise<T>) => Promise<T>;

/** Runs work in the order given, one piece at a time. A failure goes to its own caller and stops nothing else. */
export function createQueue(): Queue {
  let last: Promise<unknown> = Promise.resolve();
  return (work) => {
    const result = last.then(work);
    last = result.catch(() => undefined);
    return result;
  };
}
