import { generateKeyPairSync } from 'node:crypto';
import * as replyKeys from '../../../packages/core/src/crypto/reply-key.ts';

export * from '@drover/sandbox/hosts/simulated/keys';
export * from '../../../packages/core/src/crypto/envelope.ts';
export * from '../../../packages/core/src/resources/lookup/releases.ts';
export * from '../../../packages/core/src/crypto/reply-key.ts';

/* Real envelopes would take a third of the sweep's time. */
export const readEnvelopeKey = (key: string) => key;
export const seal = (content: Uint8Array) => Buffer.from(content);
export const unseal = seal;
export const openerOf = (content: Uint8Array) => () => Buffer.from(content);

const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 1024 });
export const weakEnvelopeKey = () => privateKey;

let replyKey;
export const loadReplyKey = (stored) => (replyKey ??= replyKeys.loadReplyKey(stored));

/** The simulated image has every program, so nothing is downloaded. */
export const pinRelease = async (_source, program: string, version: string, architectures: string[]) => ({
  version,
  archives: Object.fromEntries(
    architectures.map((name) => [name, { url: `http://127.0.0.1/${program}.zip`, sha256: '0'.repeat(64) }]),
  ),
});

export const pinPackages = async (_settings, _packages, version: string, architectures: string[]) => {
  const pin = { url: 'http://127.0.0.1/package', sha256: '0'.repeat(64) };
  return { version, archives: Object.fromEntries(architectures.map((name) => [name, { ...pin, rpm: pin }])) };
};
