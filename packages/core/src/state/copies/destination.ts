import { tolerate } from '../../aws/errors.ts';
import type { Aws } from '../../aws/services.ts';
import type { Problem } from '../../errors.ts';
import type { CopyTo } from '../../model/fields/copy-to.ts';
import type { ClusterSpec } from '../../model/spec.ts';
import type { Settings } from '../../settings.ts';
import { TAG, tagValue } from '../../tags.ts';

/** IAM lets Drover write only under this folder of other buckets. */
export const COPIES_FOLDER = 'drover-copies';

/** A plan does not wait for a region that is down. */
const PLAN_WAITS_MS = 5_000;

/** Each backup gets a folder under this one. */
export const folderOf = ({ region, stack }: Settings, cluster: string): string =>
  `${COPIES_FOLDER}/${region}/${stack}/${cluster}`;

export const urlOf = (settings: Settings, cluster: string, { bucket }: CopyTo): string =>
  `s3://${bucket}/${folderOf(settings, cluster)}`;

/** Gives one answer for all causes, so that a file cannot be used to learn about buckets. */
export async function bucketFault(
  { s3In }: Aws<'s3In'>,
  cluster: string,
  { bucket, region }: CopyTo,
  abortSignal?: AbortSignal,
): Promise<Omit<Problem, 'path'> | undefined> {
  const asking = s3In(region).GetBucketTagging({ Bucket: bucket }, { abortSignal });
  const { TagSet } = (await tolerate(asking, 'not-found', 'denied', 'rejected')) ?? {};
  if (tagValue(TagSet, TAG.allow)?.split(' ').includes(cluster)) return undefined;
  return {
    message: `${bucket} does not exist in ${region}, or is not tagged for this cluster's use`,
    hint: `Have its owner tag it ${TAG.allow}=${cluster}. A bucket of another account must also admit Drover in its policy.`,
  };
}

export async function checkDestination(aws: Aws<'s3In'>, { name, backups }: ClusterSpec): Promise<Problem[]> {
  if (!backups.copyTo) return [];
  const fault = await tolerate(
    bucketFault(aws, name, backups.copyTo, AbortSignal.timeout(PLAN_WAITS_MS)),
    'unavailable',
  );
  return fault ? [{ path: ['backups', 'copyTo', 'bucket'], ...fault }] : [];
}
