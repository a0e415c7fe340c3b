import { arnOf } from '../account.ts';
import { ifPresent, type Backend } from '../backend.ts';
import type { Guard } from '../iam/guard.ts';
import { resourceTags, tagsFrom, type Need } from '../iam/needs.ts';
import type { ServiceHandler } from '../types.ts';
import { jsonOf } from '../wire.ts';
import type { Keys } from './kms.ts';

const SERVICE = 'secretsmanager';

interface Secret {
  readonly ARN: string;
  readonly KmsKeyId?: string;
  readonly Tags?: { Key: string; Value: string }[];
}

/** Only reads are mapped to permissions, so only the admin can write. */
export function secretsManagerService(deps: { backend: Backend; guard: Guard; keys: Keys }): ServiceHandler {
  const { backend, guard, keys } = deps;

  async function needsOf(action: string, SecretId: string): Promise<Need[]> {
    const secret = await ifPresent(backend.json<Secret>(SERVICE, 'DescribeSecret', { SecretId }));
    const resource = secret?.ARN ?? (SecretId.startsWith('arn:') ? SecretId : arnOf(SERVICE, `secret:${SecretId}`));
    const context = resourceTags(tagsFrom(secret?.Tags), `${SERVICE}:ResourceTag`);
    const keyId = secret && action === 'GetSecretValue' ? (secret.KmsKeyId ?? `alias/aws/${SERVICE}`) : undefined;
    return [
      { action: `${SERVICE}:${action}`, resource, context },
      ...(await keys.needs(keyId, ['Decrypt'], { via: SERVICE, encryptionContext: { SecretARN: resource } })),
    ];
  }

  return async (request) => {
    const { action } = request;
    const { SecretId = '' } = jsonOf(request) as { SecretId?: string };
    await guard.check(request, () =>
      action === 'DescribeSecret' || action === 'GetSecretValue' ? needsOf(action, SecretId) : undefined,
    );
    return backend.forward(SERVICE, request);
  };
}
