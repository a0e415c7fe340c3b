import type * as z from 'zod';
import { matching, section } from './scalars.ts';
import { secretReference } from './secret-reference.ts';

export const copyTo = section({
  bucket: matching(
    /^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$/,
    "a bucket's name",
    'Give the name alone, without s3://.',
  ).describe('A bucket in any region or account, tagged `drover:allow=<cluster>`.'),
  region: matching(/^[a-z]{2,4}(-[a-z]+)+-\d{1,2}$/, 'a region', 'Give one such as us-west-2.').describe(
    "The bucket's region. EBS snapshots and Vault's key are copied there, within this account.",
  ),
  // A copy gives away the CA's key, so the right to apply a file must not be enough to say who can open it.
  recipient: secretReference.describe('Where the certificate is stored to which copies are sealed.'),
});

export type CopyTo = z.output<typeof copyTo>;

export const withoutCopyTo = <File extends { readonly backups?: object }>(file: File): File => ({
  ...file,
  backups: { ...file.backups, copyTo: undefined },
});
