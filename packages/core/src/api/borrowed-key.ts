import { tolerate } from '../aws/errors.ts';
import type { Kms } from '../aws/kms.ts';
import type { Settings } from '../settings.ts';
import type { CopyIndex } from '../state/copies/format.ts';
import { keyMark } from '../state/copies/marks.ts';
import { KEY_PART } from '../state/secrets/cluster-key.ts';
import { TAG } from '../tags.ts';
import { Refusal } from './problems.ts';

const WITHOUT_VAULT = 'To restore all but Vault, give a --file without its servers.';

/**
 * Returns the id of the KMS key that unseals a copy's Vault. That is a replica which `backups.copyTo` has made for this
 * copy's cluster, or the first key once its owner has taken it from its stack, which would otherwise delete it.
 */
export async function keyToBorrow(
  { kms, settings }: { kms: Kms; settings: Settings },
  copy: CopyIndex,
): Promise<string> {
  const { keyId: KeyId, source, backup } = copy;
  const refusal = (fault: string, hint: string): Refusal =>
    new Refusal(422, 'KEY_UNUSABLE', `Vault cannot be restored: its unseal key ${fault}.`, `${hint} ${WITHOUT_VAULT}`);
  if (!KeyId) throw refusal('was gone when the copy was made', 'Choose an earlier copy.');
  const key = (await tolerate(kms.DescribeKey({ KeyId }), 'not-found', 'denied'))?.KeyMetadata;
  if (!key) {
    const hint = `Restore in the account ${source.account}, in ${source.region} or the region of backups.copyTo.`;
    throw refusal(`${KeyId} is not in ${settings.region} of this account`, hint);
  }
  if (key.KeyState !== 'Enabled')
    throw refusal(
      `${KeyId} is in the state ${key.KeyState}`,
      'Cancel its deletion if one is scheduled, and enable it.',
    );

  const { Tags = [] } = await kms.ListResourceTags({ KeyId });
  const tags = new Map(Tags.map(({ TagKey, TagValue }) => [TagKey, TagValue]));
  const mark = keyMark(copy.secrets);
  const isFree = !tags.has(TAG.stack) && !tags.has(TAG.clusterId) && tags.get(TAG.part) === KEY_PART;
  if (isFree && tags.get(TAG.allow) === backup.cluster && (tags.get(TAG.copy) ?? mark) === mark) return KeyId;
  throw refusal(
    `${KeyId} belongs to another cluster`,
    `Once that is gone, have the key's owner remove its alias and its tags ${TAG.stack} and ${TAG.clusterId}, and tag it ${TAG.allow}=${backup.cluster}.`,
  );
}
