import { createHash } from 'node:crypto';

/** JSON with every object's keys in order, so that equal values give equal text. */
export const canonicalJson = (value: unknown): string =>
  JSON.stringify(value, (_key, inner: unknown) =>
    inner !== null && typeof inner === 'object' && !Array.isArray(inner)
      ? Object.fromEntries(Object.entries(inner).sort(([a], [b]) => (a < b ? -1 : 1)))
      : inner,
  );

export const same = (a: unknown, b: unknown): boolean => canonicalJson(a) === canonicalJson(b);

/** 64 hex digits, which is also the longest client token that EC2 takes. */
export const digest = (...parts: unknown[]): string => createHash('sha256').update(canonicalJson(parts)).digest('hex');
