import { hkdfSync } from 'node:crypto';
import type { ClusterSecrets, Derivation } from '../../software/kit/secrets.ts';
import type { RootSecrets } from './secret-store.ts';

export function asUuid(bytes: Buffer): string {
  const hex = bytes.toString('hex');
  return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-4${hex.slice(13, 16)}-8${hex.slice(17, 20)}-${hex.slice(20, 32)}`;
}

const unresolved = (): never => {
  throw new Error("The user's secrets are read only during an operation");
};

/** Running clusters hold these values: a change to the derivation locks Drover out of all of them. */
function derivation(seed: string, suffix: readonly string[]): Derivation {
  const bytes = (...purpose: string[]): Buffer =>
    Buffer.from(hkdfSync('sha256', Buffer.from(seed, 'base64'), 'drover', JSON.stringify([...purpose, ...suffix]), 32));
  return {
    key: (...purpose) => bytes('key', ...purpose).toString('base64'),
    uuid: (...purpose) => asUuid(bytes('uuid', ...purpose)),
  };
}

/** `recorded` is the cluster's record, in which release 0.1.0 counted the rotations. */
export function deriveSecrets(
  root: Omit<RootSecrets, 'format' | 'replyKey'>,
  referenced: ClusterSecrets['referenced'] = unresolved,
  recorded: { readonly rotation?: number } = {},
): ClusterSecrets {
  const seedOf = (rotation: number): string => root.seeds?.findLast(({ from }) => from <= rotation)?.seed ?? root.seed;
  return {
    ...derivation(root.seed, []),
    referenced,
    caCertificate: [root.formerCertificate, root.authority.certificate, root.nextAuthority?.certificate].join(''),
    rotation: root.rotation ?? recorded.rotation,
    storedRotation: root.rotation,
    generation: root.generation,
    formerId: root.formerId,
    at: (rotation = 0) => derivation(seedOf(rotation), rotation ? [String(rotation)] : []),
  };
}
