import type { Key } from 'openpgp';
import { DroverError, TransientError } from '../../errors.ts';
import type { Architecture, ReleasePin } from '../../model/pins.ts';
import type { Settings } from '../../settings.ts';
import type { Download } from '../../software/kit/release.ts';

type Source = Settings['releases'];

const TIMEOUT_MS = 15_000;

/** Undefined if there is no such file. A mirror on S3 says so with 403. */
export async function download(url: string): Promise<Uint8Array | undefined> {
  let status: number;
  try {
    const response = await fetch(url, { signal: AbortSignal.timeout(TIMEOUT_MS) });
    const body = new Uint8Array(await response.arrayBuffer());
    if (response.ok) return body;
    status = response.status;
  } catch (cause) {
    throw new TransientError(`${url} could not be fetched`, { cause });
  }
  if (status >= 500 || status === 429 || status === 408) throw new TransientError(`${url} answered ${status}`);
  return undefined;
}

/** Of the keys in a file, only the pinned ones count. */
export async function keysAmong(file: Uint8Array, fingerprints: readonly string[]): Promise<Key[]> {
  const { readKeys } = await import('openpgp');
  const wanted = fingerprints.map((fingerprint) => fingerprint.replaceAll(' ', '').toLowerCase());
  // The library reads only the first block of a file, and a publisher that changes its key lists several.
  const blocks = Buffer.from(file)
    .toString()
    .split(/(?=-----BEGIN PGP PUBLIC KEY BLOCK-----)/);
  const read = await Promise.allSettled(blocks.map((armoredKeys) => readKeys({ armoredKeys })));
  const keys = read.flatMap((block) => (block.status === 'fulfilled' ? block.value : []));
  return keys.filter((key) => wanted.includes(key.getFingerprint()));
}

/** Why the signature does not hold, if it does not. */
async function signatureFault(
  files: { list: Uint8Array; signature: Uint8Array; keys: Uint8Array },
  fingerprint: string,
): Promise<string | undefined> {
  // Slow to load, and needed only for a version that is not pinned yet.
  const { createMessage, readSignature, verify } = await import('openpgp');
  try {
    const copies = await keysAmong(files.keys, [fingerprint]);
    if (copies.length === 0) return `the signing key's file has no key with the fingerprint ${fingerprint}`;
    // One copy of the key may have expired, and another extend it.
    await Promise.any(
      copies.map(async (verificationKeys) =>
        verify({
          message: await createMessage({ binary: files.list }),
          signature: await readSignature({ binarySignature: files.signature }),
          verificationKeys,
          expectSigned: true,
          // A publisher that extends its key signs the key anew, and older releases then predate that signature.
          config: { allowInsecureVerificationWithReformattedKeys: true },
        }),
      ),
    );
    return undefined;
  } catch (error) {
    const cause: unknown = error instanceof AggregateError ? error.errors[0] : error;
    return cause instanceof Error ? cause.message : String(cause);
  }
}

const checksumsIn = (list: Uint8Array): Map<string | undefined, string | undefined> =>
  new Map(
    [
      ...Buffer.from(list)
        .toString()
        .matchAll(/^([0-9a-f]{64}) [ *](\S+)\r?$/gm),
    ].map(([, sha256, name]) => [name, sha256]),
  );

/** For a program whose makers sign nothing: a checksum that Drover does not know is as good as the TLS connection that it came over. */
export async function pinUnsigned(
  locate: (architecture: Architecture) => Download,
  version: string,
  architectures: readonly Architecture[],
): Promise<ReleasePin> {
  const archives = architectures.map(async (architecture) => {
    const found = locate(architecture);
    if ('sha256' in found) return [architecture, found] as const;
    const { url, checksums } = found;
    const list = await download(checksums);
    const sha256 = list && checksumsIn(list).get(url.split('/').at(-1));
    if (sha256) return [architecture, { url, sha256 }] as const;
    const message = `${checksums} was not found, or has no checksum for ${url}.`;
    throw new DroverError({ code: 'RELEASE_NOT_FOUND', message, hint: "Check the stack's mirrors." });
  });
  return { version, archives: Object.fromEntries(await Promise.all(archives)) };
}

/** Checks a release's signed checksum list, and returns each archive's URL with the SHA-256 that nodes hold it to. */
export async function pinRelease(
  source: Source,
  program: string,
  version: string,
  architectures: readonly Architecture[],
): Promise<ReleasePin> {
  const folder = `${source.mirror.replace(/\/+$/, '')}/${program}/${version}`;
  const listUrl = `${folder}/${program}_${version}_SHA256SUMS`;
  const [list, signature, keys] = await Promise.all([listUrl, `${listUrl}.sig`, source.signingKeyUrl].map(download));
  const notFound = (message: string) =>
    new DroverError({ code: 'RELEASE_NOT_FOUND', message, hint: `Set ${program}.version to a version that exists.` });
  if (!list) throw notFound(`There is no ${program} ${version}: ${listUrl} was not found.`);

  const fault =
    signature && keys
      ? await signatureFault({ list, signature, keys }, source.signingKeyFingerprint)
      : `${signature ? source.signingKeyUrl : `${listUrl}.sig`} was not found`;
  if (fault !== undefined) {
    throw new DroverError({
      code: 'SIGNATURE_INVALID',
      message: `The checksum list of ${program} ${version} could not be verified: ${fault}. Nothing was installed.`,
      hint: "Check the stack's releaseMirror, signingKeyUrl and signingKeyFingerprint.",
    });
  }

  const sums = checksumsIn(list);
  const archives = architectures.map((architecture) => {
    const name = `${program}_${version}_linux_${architecture}.zip`;
    const sha256 = sums.get(name);
    if (!sha256) throw notFound(`${program} ${version} has no build for ${architecture}: ${name} is not in its list.`);
    return [architecture, { url: `${folder}/${name}`, sha256 }] as const;
  });
  return { version, archives: Object.fromEntries(archives) };
}
