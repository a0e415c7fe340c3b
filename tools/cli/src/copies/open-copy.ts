import { copiedFileName, COPY_FORMAT, copyIndex, INDEX_FILE, type CopyIndex } from '@drover/core/copies';
import { unseal } from '@drover/core/crypto';
import { createPrivateKey, type KeyObject } from 'node:crypto';
import { CliError, EXIT } from '../errors.ts';
import { readGiven, sha256Of } from './files.ts';
import type { Place } from './places.ts';

export interface OpenCopy {
  readonly index: CopyIndex;
  readonly files: ReadonlyMap<string, Uint8Array>;
  /** The folders of newer copies that have no index. */
  readonly unfinished: readonly string[];
}

interface Wanted {
  readonly from: string;
  readonly key: string;
  readonly backup?: string;
}

const refusal = (code: string, message: string, hint: string): CliError =>
  new CliError(EXIT.badInput, `${code}: ${message}`, hint, { code, title: message });

const damaged = (fault: string): CliError =>
  refusal('COPY_DAMAGED', `The copy cannot be restored: ${fault}.`, 'Fetch it again, or choose another with --backup.');

function privateKeyAt(path: string): KeyObject {
  const pem = readGiven('--key', path);
  try {
    return createPrivateKey({ key: pem, passphrase: '' });
  } catch {
    const hint = `If it has a passphrase, give --key <(openssl pkey -in ${path}).`;
    throw refusal('WRONG_KEY', `${path} is not a private key in plain PEM.`, hint);
  }
}

/** Backups' ids sort by time. */
async function findIndex(place: Place, { from, backup }: Wanted) {
  const own = await place.read(INDEX_FILE);
  if (own) return { folder: '', sealed: own, unfinished: [] };
  const folders = (await place.folders()).filter((name) => /^\d{14,}-[\w-]+$/.test(name) && name === (backup ?? name));
  const unfinished: string[] = [];
  for (const name of folders.sort().reverse()) {
    const sealed = await place.read(`${name}/${INDEX_FILE}`);
    if (sealed) return { folder: `${name}/`, sealed, unfinished };
    unfinished.push(name);
  }
  const hint = `Give the folder that --export or backups.copyTo has written. A finished copy has an ${INDEX_FILE}.`;
  throw refusal('COPY_NOT_FOUND', `${from} holds no finished copy${backup ? ` of ${backup}` : ''}.`, hint);
}

function readIndex(sealed: Uint8Array, key: KeyObject, path: string): CopyIndex {
  let content: { format?: unknown };
  try {
    content = JSON.parse(unseal(sealed, key).toString()) as typeof content;
  } catch (error) {
    // OpenSSL's errors come from unwrapping the content's key. A changed content fails without a code.
    if (!/^ERR_OSSL/.test((error as NodeJS.ErrnoException).code ?? '')) throw damaged(`${INDEX_FILE} has changed`);
    throw refusal(
      'WRONG_KEY',
      `${path} does not open this copy.`,
      'Give the key of the certificate that it is sealed to.',
    );
  }
  const index = copyIndex.safeParse(content).data;
  if (index) return index;
  if (!(Number(content?.format) > COPY_FORMAT)) throw damaged(`${INDEX_FILE} lacks a part`);
  throw refusal('FORMAT_TOO_NEW', 'A newer Drover has made this copy.', 'Upgrade the CLI and the stack.');
}

/** Opens a copy on this machine, and checks every file of it. */
export async function openCopy(place: Place, wanted: Wanted): Promise<OpenCopy> {
  const key = privateKeyAt(wanted.key);
  const { folder, sealed, unfinished } = await findIndex(place, wanted);
  const index = readIndex(sealed, key, wanted.key);
  const { id } = index.backup;
  if (id !== (wanted.backup ?? id))
    throw refusal('COPY_NOT_FOUND', `${wanted.from} is a copy of the backup ${id}.`, 'Leave out --backup.');
  const files = new Map<string, Uint8Array>();
  for (const [name, { sha256 }] of Object.entries(index.backup.files)) {
    const path = folder + copiedFileName(name);
    const content = await place.read(path);
    if (!content) throw damaged(`${path} is missing`);
    if (sha256Of(content) !== sha256) throw damaged(`${path} has changed`);
    files.set(name, content);
  }
  return { index, files, unfinished };
}
