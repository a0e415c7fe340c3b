import { S3 } from '@aws-sdk/client-s3';
import { SSM } from '@aws-sdk/client-ssm';
import { OTHER_REGION } from '@drover/sandbox/gateway/account';
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { vi } from 'vitest';
import { viewOf } from './clusters.ts';
import type { Sandbox } from './sandbox.ts';
import { byHand, unasked } from './upkeep.ts';

export const COPY_TO = { bucket: 'far-copies', region: OTHER_REGION, recipient: { parameter: '/copies/recipient' } };
export const copiesOf = (cluster: string) => `s3://${COPY_TO.bucket}/drover-copies/us-east-1/Drover/${cluster}`;

/** Makes a key and its certificate as the manual does. */
export function keyPair(folder: string, name: string) {
  const [key, certificate] = [join(folder, `${name}.key`), join(folder, `${name}.pem`)];
  const request = 'req -x509 -newkey rsa:2048 -noenc -subj /CN=copies'.split(' ');
  execFileSync('openssl', [...request, '-keyout', key, '-out', certificate], { stdio: 'ignore' });
  return { key, certificate };
}

/** Does what the owners of the bucket and of the certificate do. */
export async function allowCopies(sandbox: Sandbox, cluster: string, certificate: string) {
  const [s3, Bucket, Tags] = [new S3(sandbox.aws), COPY_TO.bucket, [{ Key: 'drover:allow', Value: cluster }]];
  await s3.createBucket({ Bucket });
  await s3.putBucketTagging({ Bucket, Tagging: { TagSet: Tags } });
  const Value = readFileSync(certificate, 'utf8');
  await new SSM(sandbox.aws).putParameter({ Name: COPY_TO.recipient.parameter, Type: 'String', Value, Tags });
}

/** Runs the check once EBS has finished the newest backup, and returns the copy that it starts. */
export async function copyNewest(sandbox: Sandbox, cluster: string) {
  const newest = async () => (await sandbox.api('GET', `/v1/clusters/${cluster}/backups`)).body.backups[0];
  await vi.waitUntil(async () => (await newest()).state === 'whole', { timeout: 60_000, interval: 300 });
  return unasked(sandbox, cluster, () => sandbox.fireSchedules());
}

/** Ends the cluster's instances, and goes on under a second stack with what the other region has. */
export async function loseRegion(sandbox: Sandbox, cluster: string) {
  const names = (await viewOf(sandbox, cluster)).nodes.map(({ name }) => name);
  await byHand(sandbox, cluster, 'terminated', names);
  await sandbox.failOver();
}
