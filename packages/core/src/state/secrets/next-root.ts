import { randomBytes } from 'node:crypto';
import type { RootSecrets } from './secret-store.ts';

/* These are the changes that a rotation makes to a cluster's root secrets. Each is safe to make twice. */

export const isReplacingCa = (root: RootSecrets): boolean => Boolean(root.nextAuthority ?? root.formerCertificate);

/** Adds the seed for `from` and all later rotations. The one in use stays, for the nodes that have yet to restart. */
export function withSeedFrom(root: RootSecrets, from: number): RootSecrets {
  const { seeds = [], generation = 0 } = root;
  if (seeds.some((one) => one.from === from)) return root;
  const inUse = seeds.slice(
    Math.max(
      0,
      seeds.findLastIndex((one) => one.from <= generation),
    ),
  );
  return { ...root, seeds: [...inUse, { from, seed: randomBytes(32).toString('base64') }] };
}

/** Lets the next CA sign. The old one's key is dropped, and its certificate is still trusted. */
export function withNextAuthority({ nextAuthority, ...root }: RootSecrets): RootSecrets {
  return nextAuthority ? { ...root, authority: nextAuthority, formerCertificate: root.authority.certificate } : root;
}

export const withoutFormerAuthority = (root: RootSecrets): RootSecrets => ({ ...root, formerCertificate: undefined });
