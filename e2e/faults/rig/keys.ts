import { arnOf } from '@drover/sandbox/gateway/account';
import { AwsError } from '@drover/sandbox/gateway/aws-error';

function refuse(code: string): never {
  throw new AwsError(code, 'Refused.', 400);
}

/** A stand-in for the part of KMS that makes and removes keys. */
export function createKeys() {
  const keys = new Map<string, { KeyId: string; Arn: string; KeyState: string; Policy: string }>();
  const aliases = new Map<string, string>();
  const keyOf = (KeyId: string) => keys.get(KeyId) ?? refuse('NotFoundException');
  const enabled = (KeyId: string) =>
    keyOf(KeyId).KeyState === 'Enabled' ? keyOf(KeyId) : refuse('KMSInvalidStateException');

  const calls = {
    CreateKey({ Description, Policy }) {
      const KeyId = `key-${keys.size + 1}`;
      const key = { KeyId, Arn: arnOf('kms', `key/${KeyId}`), KeyState: 'Enabled', CreationDate: new Date(Date.now()) };
      keys.set(KeyId, { ...key, Description, Policy });
      return { KeyMetadata: key };
    },
    CreateAlias({ AliasName, TargetKeyId }) {
      if (aliases.has(AliasName)) refuse('AlreadyExistsException');
      aliases.set(AliasName, enabled(TargetKeyId).KeyId);
      return {};
    },
    DeleteAlias: ({ AliasName }) => (aliases.delete(AliasName) ? {} : refuse('NotFoundException')),
    DescribeKey: ({ KeyId }) => ({ KeyMetadata: { ...keyOf(KeyId) } }),
    EnableKeyRotation: ({ KeyId }) => (enabled(KeyId), {}),
    GetKeyPolicy: ({ KeyId }) => ({ Policy: keyOf(KeyId).Policy }),
    ListAliases: () => ({ Aliases: [...aliases].map(([AliasName, TargetKeyId]) => ({ AliasName, TargetKeyId })) }),
    ListKeys: () => ({ Keys: [...keys.keys()].map((KeyId) => ({ KeyId })) }),
    PutKeyPolicy: ({ KeyId, Policy }) => ((keyOf(KeyId).Policy = Policy), {}),
    ScheduleKeyDeletion: ({ KeyId }) => ((enabled(KeyId).KeyState = 'PendingDeletion'), {}),
  };
  const usable = () => [...keys.values()].filter(({ KeyState }) => KeyState === 'Enabled').map(({ KeyId }) => KeyId);
  return { calls, aliases, usable };
}
