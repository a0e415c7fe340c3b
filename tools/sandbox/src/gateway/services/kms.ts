import { ACCOUNT, arnOf, REGION } from '../account.ts';
import { ifPresent, type Backend } from '../backend.ts';
import type { Guard } from '../iam/guard.ts';
import { requestTags, resourceTags, type Need } from '../iam/needs.ts';
import { memo } from '../memo.ts';
import type { ConditionValues, ServiceHandler } from '../types.ts';
import { jsonOf } from '../wire.ts';

interface KeyUse {
  /** The service that uses the key for the caller. */
  readonly via?: string;
  readonly encryptionContext?: Readonly<Record<string, string>>;
  readonly context?: ConditionValues;
}

export interface Keys {
  /** Undefined if there is no such key. */
  arnOf(keyId: string): Promise<string | undefined>;
  /** The policy of a key that AWS manages lets the whole account use it through its service. */
  needs(keyId: string | undefined, actions: readonly string[], use: KeyUse): Promise<Need[]>;
  changed(): void;
}

export function motoKeys(backend: Backend): Keys {
  const keys = memo(async (KeyId) => {
    const found = await ifPresent(backend.json<{ KeyMetadata: { Arn: string } }>('kms', 'DescribeKey', { KeyId }));
    if (!found) return undefined;
    const input = { KeyId: found.KeyMetadata.Arn, PolicyName: 'default' };
    const { Policy } = await backend.json<{ Policy: string }>('kms', 'GetKeyPolicy', input);
    type Listed = { Tags?: { TagKey: string; TagValue: string }[] };
    const { Tags = [] } = await backend.json<Listed>('kms', 'ListResourceTags', { KeyId: input.KeyId });
    const tags = Tags.map(({ TagKey, TagValue }) => ({ key: TagKey, value: TagValue }));
    return { arn: input.KeyId, tags, policy: JSON.parse(Policy) as object };
  });
  return {
    arnOf: async (keyId) => (await keys(keyId))?.arn,
    changed: keys.clear,
    async needs(keyId, actions, { via, encryptionContext = {}, context }) {
      if (!keyId) return [];
      const managed = via !== undefined && keyId.includes('alias/aws/');
      const key = managed ? undefined : await keys(keyId);
      const pairs = Object.entries(encryptionContext);
      const values = {
        ...context,
        ...resourceTags(key?.tags ?? []),
        ...(via && { 'kms:ViaService': `${via}.${REGION}.amazonaws.com` }),
        ...(pairs.length > 0 && { 'kms:EncryptionContextKeys': Object.keys(encryptionContext) }),
        ...Object.fromEntries(pairs.map(([name, value]) => [`kms:EncryptionContext:${name}`, value])),
      };
      const resource = managed ? arnOf('kms', `key/aws-managed-${via}`) : (key?.arn ?? keyId);
      return actions.map((action) => ({
        action: `kms:${action}`,
        resource,
        context: values,
        resourcePolicy: key?.policy,
        unlessDenied: managed,
      }));
    },
  };
}

interface KmsInput {
  KeyId?: string;
  AliasName?: string;
  TargetKeyId?: string;
  Tags?: { TagKey: string; TagValue: string }[];
  CiphertextBlob?: string;
  EncryptionContext?: Record<string, string>;
}

const USES_KEY =
  /^(Encrypt|Decrypt|GenerateDataKey\w*|DescribeKey|Sign|Verify|GetPublicKey|GetKeyPolicy|ListResourceTags)$/;
const MANAGES_KEY = /^(PutKeyPolicy|EnableKeyRotation|ScheduleKeyDeletion)$/;
/** For what has no key policy, and so is a matter for IAM alone. */
const OPEN_TO_IAM = {
  Version: '2012-10-17',
  Statement: [{ Effect: 'Allow', Principal: { AWS: ACCOUNT }, Action: 'kms:*', Resource: '*' }],
};
const KEY_ID_LENGTH = 36;

export function creationNeeds({ Tags = [] }: KmsInput, resource = arnOf('kms', 'key/new')): Need[] {
  const context = requestTags(Tags.map(({ TagKey, TagValue }) => ({ key: TagKey, value: TagValue })));
  const tagging = {
    action: 'kms:TagResource',
    resource,
    context,
    resourcePolicy: OPEN_TO_IAM,
  };
  return [{ action: 'kms:CreateKey', resource: '*', context }, ...(Tags.length > 0 ? [tagging] : [])];
}

export function kmsService({ backend, guard, keys }: { backend: Backend; guard: Guard; keys: Keys }): ServiceHandler {
  return async (request) => {
    const { action } = request;
    await guard.check(request, async () => {
      if (/^(ListKeys|ListAliases|GenerateRandom)$/.test(action)) return [{ action: `kms:${action}`, resource: '*' }];
      const input = jsonOf(request) as KmsInput;
      if (action === 'CreateKey') return creationNeeds(input);
      if (input.AliasName && /^(Create|Delete)Alias$/.test(action)) {
        const alias = { action: `kms:${action}`, resource: arnOf('kms', input.AliasName), resourcePolicy: OPEN_TO_IAM };
        return [alias, ...(await keys.needs(input.TargetKeyId ?? input.AliasName, [action], {}))];
      }
      // moto's ciphertext starts with the id of its key.
      const keyId = input.CiphertextBlob
        ? Buffer.from(input.CiphertextBlob, 'base64').toString('latin1', 0, KEY_ID_LENGTH)
        : input.KeyId;
      if (!keyId || !(USES_KEY.test(action) || MANAGES_KEY.test(action))) return undefined;
      return keys.needs(keyId, [action], { encryptionContext: input.EncryptionContext });
    });
    // moto leaves a key's usage empty, where AWS has a default.
    const filled = () => Buffer.from(JSON.stringify({ KeyUsage: 'ENCRYPT_DECRYPT', ...(jsonOf(request) as object) }));
    const reply = await backend.forward('kms', action === 'CreateKey' ? { ...request, body: filled() } : request);
    if (!USES_KEY.test(action) && !action.startsWith('List')) keys.changed();
    return reply;
  };
}
