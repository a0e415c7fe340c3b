import { createHash } from 'node:crypto';
import { DroverError, TransientError } from '../../errors.ts';
import type { Architecture, ReleasePin } from '../../model/pins.ts';
import type { Settings } from '../../settings.ts';
import type { SignedPackages } from '../../software/kit/release.ts';
import { download, keysAmong } from './releases.ts';

const TIMEOUT_MS = 90_000;
const HINT = "Check the stack's mirrors, and the version in its defaultVersions.";

const notFound = (url: string): DroverError =>
  new DroverError({ code: 'RELEASE_NOT_FOUND', message: `${url} was not found.`, hint: HINT });

/** A package is too large to hold in memory, so it is hashed as it arrives. */
async function hashedStream(url: string, onChunk: (chunk: Uint8Array) => void): Promise<ReadableStream<Uint8Array>> {
  const { ok, status, body } = await fetch(url, { signal: AbortSignal.timeout(TIMEOUT_MS) });
  if (status === 403 || status === 404) throw notFound(url);
  if (!ok || !body) throw new Error(`it answered ${status}`);
  return (body as ReadableStream<Uint8Array>).pipeThrough(
    new TransformStream<Uint8Array, Uint8Array>({
      transform(chunk, next) {
        onChunk(chunk);
        next.enqueue(chunk);
      },
    }),
  );
}

/** Gives the package's SHA-256, if the detached signature beside it is by a key with one of the fingerprints. */
async function verified(url: string, keyUrl: string, fingerprints: readonly string[]): Promise<string> {
  const { createMessage, enums, readSignature, verify } = await import('openpgp');
  const [signed, keys] = await Promise.all([`${url}.sig`, keyUrl].map(download));
  if (!signed || !keys) throw notFound(signed ? keyUrl : `${url}.sig`);
  const invalid = (cause: unknown): never => {
    const reason = cause instanceof Error ? cause.message : String(cause);
    const message = `${url} could not be verified: ${reason}. Nothing was installed.`;
    throw new DroverError({ code: 'SIGNATURE_INVALID', message, hint: HINT });
  };
  const verificationKeys = await keysAmong(keys, fingerprints);
  if (verificationKeys.length === 0) invalid(`${keyUrl} has no key with the fingerprint ${fingerprints[0]}`);
  const signature = await readSignature({ binarySignature: signed })
    .catch(() => readSignature({ armoredSignature: Buffer.from(signed).toString() }))
    .catch(invalid);

  const hash = createHash('sha256');
  let verdict: Promise<unknown>;
  try {
    const message = await createMessage({ binary: await hashedStream(url, (chunk) => hash.update(chunk)) });
    // AWS's instructions verify with gpg, which takes SHA-1.
    const config = { rejectMessageHashAlgorithms: new Set([enums.hash.md5, enums.hash.ripemd]) };
    const result = await verify({ message, signature, verificationKeys, format: 'binary', config });
    verdict = Promise.any(result.signatures.map((one) => one.verified)).then(
      () => undefined,
      (error: AggregateError) => (error.errors[0] as unknown) ?? 'it has no signature',
    );
    await (result.data as ReadableStream<Uint8Array>).pipeTo(new WritableStream());
  } catch (cause) {
    throw cause instanceof DroverError ? cause : new TransientError(`${url} could not be fetched`, { cause });
  }
  const fault = await verdict;
  return fault === undefined ? hash.digest('hex') : invalid(fault);
}

/** Pins both kinds of package, as an image's name does not say which it takes. A mirror may sign with the stack's key. */
export async function pinPackages(
  settings: Settings,
  packages: SignedPackages,
  version: string,
  architectures: readonly Architecture[],
): Promise<ReleasePin> {
  const fingerprints = [packages.fingerprint, settings.releases.signingKeyFingerprint];
  const archives = architectures.map(async (architecture) => {
    const { deb, rpm, key } = packages.locate(version, architecture, settings);
    const pin = async (url: string) => ({ url, sha256: await verified(url, key, fingerprints) });
    const [ofDeb, ofRpm] = await Promise.all([pin(deb), pin(rpm)]);
    return [architecture, { ...ofDeb, rpm: ofRpm }] as const;
  });
  return { version, archives: Object.fromEntries(await Promise.all(archives)) };
}
