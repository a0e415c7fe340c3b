import { createMessage, generateKey, sign, type PrivateKey } from 'openpgp';
import { standInArchive, type Archive } from './archives.ts';
import type { Site } from './site.ts';

/** Versions, of any program, that must not install. */
export const BROKEN_VERSIONS = {
  /** The archive is not the one in the signed list. */
  checksum: '1.99.1',
  /** The list is signed with another key. */
  signature: '1.99.2',
  /** There is no such release. */
  missing: '1.99.3',
} as const;

/** The program of a broken version makes this file if it is ever run. */
export const TAMPERED_MARKER = '/tmp/tampered-program-ran';

export const KEY_PATH = '/.well-known/pgp-key.txt';

const ARCHITECTURES = ['amd64', 'arm64'];
const RELEASE_FILE = /^\/([a-z-]+)\/(\d+\.\d+\.\d+)\/\1_\2_(SHA256SUMS(?:\.[0-9A-F]{8})?(?:\.sig)?|linux_(\w+)\.zip)$/;

export type FindArchive = (program: string, version: string) => Archive | Promise<Archive | undefined>;

/** The mirror's key, with which it signs whatever else it serves. */
export interface Signer {
  readonly publicKey: Buffer;
  sign(content: Buffer): Promise<Buffer>;
}

const createKey = (name: string) => generateKey({ userIDs: [{ name }], format: 'object' });

async function signature(list: Buffer, signingKeys: PrivateKey): Promise<Buffer> {
  const message = await createMessage({ binary: list });
  return Buffer.from((await sign({ message, signingKeys, detached: true, format: 'binary' })) as Uint8Array);
}

/**
 * Releases laid out like releases.hashicorp.com, signed with a key made for this run. Both architectures get the same
 * archive, since every host runs on this machine's processor.
 */
export async function releaseSite(find: FindArchive): Promise<{ site: Site; fingerprint: string; signer: Signer }> {
  const [key, otherKey] = await Promise.all([createKey('Sandbox mirror'), createKey('Not the sandbox mirror')]);

  const signer: Signer = {
    publicKey: Buffer.from(key.publicKey.armor()),
    sign: (content) => signature(content, key.privateKey),
  };

  const site: Site = async ({ path }) => {
    if (path === KEY_PATH) return { body: signer.publicKey };
    const [, program, version, file, architecture] = RELEASE_FILE.exec(path) ?? [];
    if (!program || !version || !file || version === BROKEN_VERSIONS.missing) return undefined;

    const broken = version === BROKEN_VERSIONS.checksum || version === BROKEN_VERSIONS.signature;
    const served = broken ? standInArchive(program, `touch ${TAMPERED_MARKER}`) : await find(program, version);
    if (!served) return undefined;
    if (architecture) return ARCHITECTURES.includes(architecture) ? { body: served.body } : undefined;

    const listed = version === BROKEN_VERSIONS.checksum ? standInArchive(program, 'true') : served;
    const list = Buffer.from(
      ARCHITECTURES.map((name) => `${listed.sha256}  ${program}_${version}_linux_${name}.zip\n`).join(''),
    );
    if (!file.endsWith('.sig')) return { body: list };
    return { body: await signature(list, (version === BROKEN_VERSIONS.signature ? otherKey : key).privateKey) };
  };
  return { site, signer, fingerprint: key.publicKey.getFingerprint().toUpperCase() };
}
