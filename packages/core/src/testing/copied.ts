import { X509Certificate } from 'node:crypto';
import { unseal } from '../crypto/envelope.ts';
import { loadReplyKey } from '../crypto/reply-key.ts';
import { keyAt } from './aws/s3.ts';
import { deploy } from './deploy.ts';
import { sharedKey } from './stand-ins.ts';

const recipient = loadReplyKey(await sharedKey(0));
export const RECIPIENT = new X509Certificate(Buffer.from(recipient.certificate, 'base64')).toString();
export const COPY_TO = { bucket: 'far', region: 'us-west-2', recipient: { parameter: '/copies' } };

export const openIndex = (sealed: Uint8Array) => JSON.parse(unseal(sealed, recipient.privateKey).toString());

/** A stack in whose account the owners of a bucket and of a certificate allow shop's copies. */
export async function allowingCopies(Value = RECIPIENT) {
  const drover = deploy();
  drover.aws.s3.bucketTags.set('far', [{ Key: 'drover:allow', Value: 'bank shop' }]);
  const Tags = [{ Key: 'drover:allow', Value: 'shop' }];
  await drover.aws.call('ssm', 'PutParameter', { Name: '/copies', Type: 'String', Value, Tags });
  return drover;
}

/** Exports shop's backup, and opens it as the CLI does. */
export async function exportFrom({ request, aws }: ReturnType<typeof deploy>) {
  const { body } = await request('POST /v1/credentials/shop/export', { recipient: RECIPIENT });
  const files = new Map<string, Buffer>(body.files.map(({ name, url }) => [name, aws.s3.objects.get(keyAt(url))]));
  return { index: openIndex(Buffer.from(body.index, 'base64')), files, notes: body.notes };
}

/** Imports a copy and uploads its files. */
export async function importInto({ request, aws }: ReturnType<typeof deploy>, { index, files }) {
  const { body } = await request('PUT /v1/clusters/shop/import', index);
  for (const { name, url } of body.uploads) aws.s3.objects.set(keyAt(url), files.get(name));
}
