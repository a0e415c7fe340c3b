import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { CliError, EXIT, reasonOf } from '../errors.ts';

export const sha256Of = (content: Uint8Array): string => createHash('sha256').update(content).digest('hex');

/** Reads the file that a flag names. */
export function readGiven(flag: string, path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch (error) {
    throw new CliError(EXIT.badInput, `${path} could not be read: ${reasonOf(error)}`, `Check the path of ${flag}.`);
  }
}

/** Downloads one file of a backup through a presigned URL, or with a body uploads it. No message shows the URL. */
export async function transfer({ name, url }: { name: string; url: string }, body?: Uint8Array): Promise<Buffer> {
  try {
    const response = await fetch(url, { method: body ? 'PUT' : 'GET', body: body && new Uint8Array(body) });
    if (!response.ok) throw new Error(`S3 answered ${response.status}`);
    return Buffer.from(await response.arrayBuffer());
  } catch (error) {
    const message = `The backup's file "${name}" could not be ${body ? 'uploaded' : 'downloaded'}: ${reasonOf(error)}`;
    throw new CliError(EXIT.failed, message, 'Check your connection to S3, and run the command again.');
  }
}
