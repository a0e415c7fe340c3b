import { allPages } from '../../aws/calls.ts';
import { AwsError, tolerate } from '../../aws/errors.ts';
import type { Kms } from '../../aws/kms.ts';
import type { Owner } from '../../tags.ts';

/** The value of the key's `drover:part` tag, which tells it from the stack's own key. */
export const KEY_PART = 'cluster-key';

/** KMS cannot list by tag, so a cluster's key is known by this name. Stored in KMS: never change it. */
export const aliasOf = ({ stack, cluster, clusterId }: Owner): string =>
  `alias/drover/${stack}/${cluster}/${clusterId}`;

/** A cluster that was restored from a copy has this name for the key of the copy's cluster, and never deletes that key. */
export const borrowedAliasOf = (owner: Owner): string => `${aliasOf(owner)}/borrowed`;

/** Key ids by alias. Asked for an alias that does not exist, KMS may answer with a denial. */
export async function allAliases(kms: Kms): Promise<Map<string | undefined, string | undefined>> {
  const aliases = await allPages(
    (Marker) => kms.ListAliases({ Marker, Limit: 100 }),
    (page) => page.Aliases,
  );
  return new Map(aliases.map(({ AliasName, TargetKeyId }) => [AliasName, TargetKeyId]));
}

export const isPendingDeletion = (error: unknown): boolean =>
  error instanceof AwsError && error.code === 'KMSInvalidStateException';

/** With the longest wait that KMS allows, during which the deletion can be cancelled. */
export async function scheduleDeletion(kms: Kms, KeyId: string): Promise<void> {
  try {
    await kms.ScheduleKeyDeletion({ KeyId, PendingWindowInDays: 30 });
  } catch (error) {
    if (!isPendingDeletion(error)) throw error;
  }
}

export async function findClusterKey(
  kms: Kms,
  owner: Owner,
): Promise<{ keyId: string; borrowed: boolean } | undefined> {
  const aliases = await allAliases(kms);
  const [own, borrowed] = [aliases.get(aliasOf(owner)), aliases.get(borrowedAliasOf(owner))];
  const keyId = own ?? borrowed;
  return keyId ? { keyId, borrowed: !own } : undefined;
}

export async function removeClusterKey(kms: Kms, owner: Owner): Promise<void> {
  const key = await findClusterKey(kms, owner);
  if (!key) return;
  if (!key.borrowed) await scheduleDeletion(kms, key.keyId);
  await tolerate(kms.DeleteAlias({ AliasName: key.borrowed ? borrowedAliasOf(owner) : aliasOf(owner) }), 'not-found');
}
