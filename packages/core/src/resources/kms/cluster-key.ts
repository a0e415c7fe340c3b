import { allPages } from '../../aws/calls.ts';
import { isAwsError, tolerate } from '../../aws/errors.ts';
import type { KeyMetadata } from '../../aws/kms.ts';
import { DroverError, required, TransientError } from '../../errors.ts';
import { NotYet } from '../../model/progress.ts';
import type { ResourceKinds } from '../../model/resources.ts';
import {
  aliasOf,
  allAliases,
  borrowedAliasOf,
  findClusterKey,
  isPendingDeletion,
  KEY_PART,
  scheduleDeletion,
} from '../../state/secrets/cluster-key.ts';
import { change, forEach, sameItems } from '../eventual-consistency.ts';
import { roleName, rolePath } from '../iam/role-inventory.ts';
import { portableTags, type NetworkContext } from '../network-context.ts';
import type { ResourceKind, SoftwareResourceContext } from '../resource-kind.ts';
import { imported, TAGS } from '../terraform/imported.ts';
import { basePolicy, rolesIn, withRoles } from './key-policy.ts';

const descriptionOf = ({ owner }: NetworkContext): string =>
  `Drover cluster ${owner.cluster} (${owner.stack}/${owner.clusterId})`;

const roleArn = (context: NetworkContext, group: string): string =>
  `arn:${context.settings.partition}:iam::${context.settings.account}:role${rolePath(context)}${roleName(context, group)}`;

/** CreateKey has no client token, so an interrupted run can leave keys that only their description gives away. */
async function unnamedKeys(
  context: SoftwareResourceContext<NetworkContext>,
  named: ReadonlySet<unknown>,
): Promise<KeyMetadata[]> {
  const { kms } = context.aws;
  const unnamed = await allPages(
    (Marker) => kms.ListKeys({ Marker, Limit: 1000 }),
    (page) => page.Keys?.filter(({ KeyId }) => !named.has(KeyId)),
  );
  const keys = await forEach(unnamed, ({ KeyId }) => tolerate(kms.DescribeKey({ KeyId }), 'denied', 'not-found'));
  return keys
    .flatMap((key) => key?.KeyMetadata ?? [])
    .filter(({ Description, KeyState }) => Description === descriptionOf(context) && !KeyState?.endsWith('Deletion'))
    .sort((a, b) => Number(a.CreationDate) - Number(b.CreationDate));
}

/** The rights to a key go by its tags, which KMS may take five minutes to heed. */
const onceAllowed = <T>(context: NetworkContext, label: string, call: () => Promise<T>): Promise<T> =>
  context.progress.poll(label, 360, () =>
    change(context, call).catch((error: unknown) => {
      if (!isAwsError(error, 'denied')) throw error;
      const hint = 'Check whether a policy of the organisation denies this, and apply again.';
      return new NotYet({
        code: 'AWS_DENIED',
        message: `KMS still denies the use of the cluster's new key: ${error.message}`,
        hint,
      });
    }),
  );

/** Gives the cluster's alias to one of its keys, unless one has it, and does away with the others. Returns its id. */
async function settle(
  context: SoftwareResourceContext<NetworkContext>,
  made?: KeyMetadata,
): Promise<string | undefined> {
  const { kms } = context.aws;
  const aliases = await allAliases(kms);
  const unnamed = await unnamedKeys(context, new Set(aliases.values()));
  const AliasName = aliasOf(context.owner);
  const KeyId = aliases.get(AliasName) ?? (made ?? unnamed[0])?.KeyId;
  if (KeyId && !aliases.has(AliasName)) {
    try {
      await onceAllowed(context, 'key rotation', () => kms.EnableKeyRotation({ KeyId }));
      await onceAllowed(context, 'key alias', () => kms.CreateAlias({ AliasName, TargetKeyId: KeyId }));
    } catch (error) {
      // A second run of the step has chosen another key.
      throw isPendingDeletion(error) ? new TransientError((error as Error).message, { cause: error }) : error;
    }
  }
  for (const twin of unnamed) if (twin.KeyId && twin.KeyId !== KeyId) await scheduleDeletion(kms, twin.KeyId);
  return KeyId;
}

async function create(context: SoftwareResourceContext, Policy: string): Promise<string | undefined> {
  await context.progress.report('Creating a KMS key');
  const { KeyMetadata } = await context.aws.kms.CreateKey({
    Description: descriptionOf(context),
    Policy,
    // A key cannot become one later, and without a replica no copy of a backup outlives the region.
    MultiRegion: true,
    Tags: portableTags(context, KEY_PART).map(({ Key, Value }) => ({ TagKey: Key, TagValue: Value })),
    // The account keeps PutKeyPolicy, but the caller's own right to it rests on tags that the key does not have yet.
    BypassPolicyLockoutSafetyCheck: true,
  });
  return settle(context, KeyMetadata);
}

export const clusterKey: ResourceKind<ResourceKinds['cluster-key']> = {
  async prepare(context, { groups }) {
    const { kms } = context.aws;
    const roles = groups.map((group) => roleArn(context, group));
    const { settings, owner } = context;
    const found = await findClusterKey(kms, owner);
    // Several clusters may have been restored from copies of one, and each has its own statement.
    const sid = found?.borrowed ? `Nodes${owner.clusterId.replaceAll('-', '')}` : 'Nodes';
    const KeyId =
      found?.keyId ??
      (await settle(context)) ??
      (await create(context, withRoles(settings, basePolicy(settings), sid, roles)));
    const { KeyMetadata: key } = await change(context, () => kms.DescribeKey({ KeyId }));
    if (key?.KeyState !== 'Enabled') {
      throw new DroverError({
        code: 'KEY_UNUSABLE',
        message: `The cluster's KMS key ${KeyId} is in the state ${key?.KeyState}, and its data cannot be read without it.`,
        hint: 'Cancel its deletion if one is scheduled, enable it, and apply again.',
      });
    }
    const stored = await onceAllowed(context, 'key policy', () => kms.GetKeyPolicy({ KeyId, PolicyName: 'default' }));
    const { Policy: policy = '{}' } = stored;
    if (!sameItems(rolesIn(policy, sid), roles)) {
      const Policy = withRoles(settings, found?.borrowed ? policy : basePolicy(settings), sid, roles);
      await kms.PutKeyPolicy({ KeyId, PolicyName: 'default', Policy });
    }
    return required(key.Arn, "A key's ARN");
  },

  /** The key goes with the cluster's secrets, which find it by its alias. */
  async remove(context) {
    await settle(context);
    return [];
  },

  /** A borrowed key is another cluster's to import. */
  async imports(context) {
    const found = await findClusterKey(context.aws.kms, context.owner);
    if (!found) return [];
    const name = (found.borrowed ? borrowedAliasOf : aliasOf)(context.owner);
    const alias = imported('aws_kms_alias', KEY_PART, name, { name, target_key_id: found.keyId });
    const given = { description: descriptionOf(context), enable_key_rotation: true };
    const ignored = ['bypass_policy_lockout_safety_check', ...TAGS];
    return found.borrowed ? [alias] : [alias, imported('aws_kms_key', KEY_PART, found.keyId, given, { ignored })];
  },
};
