const MAX_ENTRIES = 50_000;

export interface Memo<T> {
  (key: string): Promise<T>;
  clear(): void;
}

/** Shares one look-up among its callers, and forgets one that failed. */
export function memo<T>(load: (key: string) => Promise<T>): Memo<T> {
  const known = new Map<string, Promise<T>>();
  function get(key: string): Promise<T> {
    let value = known.get(key);
    if (!value) {
      if (known.size >= MAX_ENTRIES) known.clear();
      value = load(key);
      known.set(key, value);
      value.catch(() => known.delete(key));
    }
    return value;
  }
  return Object.assign(get, { clear: () => known.clear() });
}
