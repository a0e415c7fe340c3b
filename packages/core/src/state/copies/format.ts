import { X509Certificate, type KeyObject } from 'node:crypto';
import * as z from 'zod';
import { readEnvelopeKey } from '../../crypto/envelope.ts';
import { FORMAT_VERSION } from '../../model/records.ts';
import { MANIFEST } from '../backups/catalog.ts';

/* A copy of a backup is a folder of CMS envelopes. Users keep copies for years: docs/guides/region.md has the format. */

export const COPY_FORMAT = 1;

/** Only this file is sealed to the user's key. It is written last, so a folder without it is unfinished. */
export const INDEX_FILE = 'index.cms';

/** The other files are the backup's own, byte for byte. */
export const copiedFileName = (name: string): string => `${name}.cms`;

const id = z.string().regex(/^[\w-]{1,80}$/);
const fileName = z.string().regex(/^[a-z][a-z0-9.-]{0,99}$/);

export const copyIndex = z.object({
  format: z.literal(COPY_FORMAT),
  source: z.object({ account: id, region: id, stack: id }),
  backup: z
    .object({
      id,
      cluster: id,
      clusterId: id,
      takenAt: z.iso.datetime(),
      versions: z.record(fileName, z.string().max(100)),
      software: z.array(fileName).max(100),
      files: z.record(fileName, z.object({ sha256: z.string().length(64), bytes: z.number() })),
    })
    .refine(({ software, files }) => [MANIFEST, ...software].every((name) => Object.hasOwn(files, name))),
  /** The cluster file, with its includes and defaults filled in. */
  file: z.looseObject({}),
  secrets: z.looseObject({
    format: z.number().max(FORMAT_VERSION),
    seed: z.base64().min(40),
    authority: z.looseObject({ certificate: z.string(), privateKey: z.string() }),
    replyKey: z.object({ privateKey: z.string() }),
  }),
  /** The KMS key without which some of the snapshots cannot be read. Its replicas have the same id. */
  keyId: id.optional(),
});

export type CopyIndex = z.output<typeof copyIndex>;

export const RECIPIENT_HINT =
  'Give a PEM certificate with an RSA key of 2048 bits or more, as `openssl req -x509 -newkey rsa:4096` makes.';

/** Returns the key of a certificate to which a copy can be sealed, or undefined for any other text. */
export function recipientIn(pem: string): KeyObject | undefined {
  try {
    const { publicKey } = new X509Certificate(pem);
    return readEnvelopeKey(publicKey.export({ type: 'spki', format: 'der' }).toString('base64'));
  } catch {
    return undefined;
  }
}
