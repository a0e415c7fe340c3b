import crypto from 'node:crypto';
import { syncBuiltinESMExports } from 'node:module';
import { promisify } from 'node:util';

let bytes = crypto.createCipheriv('aes-128-ctr', Buffer.alloc(16), Buffer.alloc(16));

const randomBytes = (size: number) => bytes.update(Buffer.alloc(size));

export function reseed(seed: string) {
  bytes = crypto.createCipheriv('aes-256-ctr', crypto.hash('sha256', seed, 'buffer'), Buffer.alloc(16));
}

export const below = (limit: number) => randomBytes(4).readUInt32BE() % limit;
export const oneIn = (count: number) => below(count) === 0;
export const oneOf = <T>(items: readonly T[]): T => items[below(items.length)]!;

/** Ids decide the order of listings, so they follow the seed too. Keys do not, and all clusters share one RSA key. */
export function useSeededChance() {
  const rsa = crypto.generateKeyPairSync('rsa', { modulusLength: 2048 });
  Object.assign(crypto, {
    randomBytes,
    randomInt: below,
    randomUUID: () =>
      randomBytes(16)
        .toString('hex')
        .replace(/(.{8})(.{4}).(.{3}).(.{3})/, '$1-$2-4$3-8$4-'),
    // The real one answers from another thread, in real time.
    generateKeyPair: {
      [promisify.custom]: async (type, options) => (type === 'rsa' ? rsa : crypto.generateKeyPairSync(type, options)),
    },
  });
  crypto.generateKeyPair = Object.assign(() => undefined, crypto.generateKeyPair);
  syncBuiltinESMExports();
}
