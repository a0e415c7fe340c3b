import { randomBytes } from 'node:crypto';
import { ACCOUNT, ADMIN_CREDENTIALS } from '../account.ts';
import { AwsError } from '../aws-error.ts';
import { claimOf, verifySignature } from '../signature.ts';
import type { Credentials, Principal, RawRequest } from '../types.ts';

export interface Keyring {
  credentialsFor(roleArn: string): Credentials;
  add(credentials: Credentials, principal: Principal): void;
  remove(accessKeyId: string): void;
  authenticate(request: RawRequest, signingName?: string): Principal;
}

export function createKeyring(now: () => number): Keyring {
  const owners = new Map<string, { secret: string; principal: Principal }>();
  const roleKeys = new Map<string, Credentials>();
  const add: Keyring['add'] = (keys, principal) =>
    void owners.set(keys.accessKeyId, { secret: keys.secretAccessKey, principal });
  add(ADMIN_CREDENTIALS, { kind: 'admin', arn: `arn:aws:iam::${ACCOUNT}:user/sandbox-admin` });
  return {
    add,
    remove: (accessKeyId) => void owners.delete(accessKeyId),
    credentialsFor(arn) {
      const keys = roleKeys.get(arn) ?? {
        accessKeyId: `SANDBOX${randomBytes(7).toString('hex').toUpperCase()}`,
        secretAccessKey: randomBytes(20).toString('hex'),
      };
      roleKeys.set(arn, keys);
      add(keys, { kind: 'role', arn });
      return keys;
    },
    authenticate(request, signingName) {
      const claim = claimOf(request);
      const owner = owners.get(claim.accessKeyId);
      if (!owner)
        throw new AwsError('InvalidClientTokenId', 'The security token included in the request is invalid.', 403);
      if (signingName && claim.service !== signingName) {
        throw new AwsError('SignatureDoesNotMatch', `The credential must be scoped to ${signingName}.`, 403);
      }
      verifySignature(request, claim, owner.secret, now());
      return owner.principal;
    },
  };
}
