import { ACCOUNT } from '../account.ts';
import type { Backend } from '../backend.ts';
import type { Guard } from '../iam/guard.ts';
import type { Identities } from '../iam/identities.ts';
import type { Keyring } from '../iam/keyring.ts';
import { conditions, requestTags, resourceTags, type Need, type Tags } from '../iam/needs.ts';
import { AwsError } from '../aws-error.ts';
import { Params } from '../params.ts';
import type { ServiceHandler } from '../types.ts';
import { formOf, fromXml, xmlReply } from '../wire.ts';

const MAX_INLINE_POLICY_CHARACTERS = 10_240;
const MAX_MANAGED_POLICY_CHARACTERS = 6144;

interface Deps {
  readonly backend: Backend;
  readonly guard: Guard;
  readonly identities: Identities;
  readonly keyring: Keyring;
}

export function memberTags(params: Params): Tags {
  return params.items('Tags.member').map((tag) => ({ key: tag.required('Key'), value: tag.text('Value') ?? '' }));
}

export async function passRole(identities: Identities, role: string): Promise<Need> {
  const found = await identities.identity(role);
  const context = { ...resourceTags(found?.tags ?? [], 'iam:ResourceTag'), 'iam:PassedToService': 'ec2.amazonaws.com' };
  return { action: 'iam:PassRole', resource: found?.arn ?? role, context };
}

async function needsOf(identities: Identities, action: string, params: Params): Promise<Need[] | undefined> {
  const tags = memberTags(params);
  const removedKeys = params.list('TagKeys.member');
  const [roleName, profileName] = [params.text('RoleName'), params.text('InstanceProfileName')];
  const kind = profileName ? 'InstanceProfile' : 'Role';
  if (/^List(Roles|InstanceProfiles|Policies)$/.test(action)) return [{ action: `iam:${action}`, resource: '*' }];
  if (/^GetPolicy(Version)?$/.test(action))
    return [{ action: `iam:${action}`, resource: params.required('PolicyArn') }];
  if (!roleName && !profileName) return undefined;

  const role = profileName ? undefined : await identities.identity(`role/${roleName}`);
  const existing = action.startsWith('Create') ? undefined : profileName ? await identities.profile(profileName) : role;
  // For a name that does not exist, IAM judges the ARN that it would have with no path.
  const name = `${profileName ? 'instance-profile' : 'role'}${params.text('Path') ?? '/'}${profileName ?? roleName}`;
  const resource = existing?.arn ?? `arn:aws:iam::${ACCOUNT}:${name}`;
  const context = {
    ...resourceTags(existing?.tags ?? [], 'iam:ResourceTag'),
    ...requestTags(tags),
    ...(removedKeys.length > 0 && { 'aws:TagKeys': removedKeys }),
    ...conditions({
      'iam:PermissionsBoundary': params.text('PermissionsBoundary') ?? (existing && role?.boundaryArn),
      'iam:PolicyARN': params.text('PolicyArn'),
    }),
  };
  const needs: Need[] = [{ action: `iam:${action}`, resource, context }];
  if (action.startsWith('Create') && tags.length > 0) needs.push({ action: `iam:Tag${kind}`, resource, context });
  if (action === 'AddRoleToInstanceProfile') needs.push(await passRole(identities, `role/${roleName}`));
  return needs;
}

function checkPolicySize(action: string, params: Params): void {
  const limit = action.startsWith('CreatePolicy') ? MAX_MANAGED_POLICY_CHARACTERS : MAX_INLINE_POLICY_CHARACTERS;
  if ((params.text('PolicyDocument') ?? '').replace(/\s/g, '').length > limit) {
    throw new AwsError('LimitExceeded', `Maximum policy size of ${limit} bytes exceeded`, 409);
  }
}

interface CreatedKey {
  CreateAccessKeyResponse: {
    CreateAccessKeyResult: { AccessKey: Record<'AccessKeyId' | 'SecretAccessKey' | 'UserName', string> };
  };
}

export function iamService({ backend, guard, identities, keyring }: Deps): ServiceHandler {
  return async (request) => {
    const { action } = request;
    const params = Params.from(formOf(request));
    await guard.check(request, () => needsOf(identities, action, params));
    checkPolicySize(action, params);
    const reply = await backend.forward('iam', request);
    if (reply.status >= 400 || /^(Get|List)/.test(action)) return reply;

    const [role, user] = [params.text('RoleName'), params.text('UserName')];
    if (role || user) identities.changed(role ? `role/${role}` : `user/${user}`);
    else identities.changed(action.includes('InstanceProfile') ? 'profiles' : undefined);
    if (action === 'DeleteAccessKey') keyring.remove(params.required('AccessKeyId'));
    if (action === 'CreateAccessKey') {
      const key = (fromXml(reply.body) as CreatedKey).CreateAccessKeyResponse.CreateAccessKeyResult.AccessKey;
      const arn = (await identities.identity(`user/${key.UserName}`))?.arn ?? '';
      keyring.add({ accessKeyId: key.AccessKeyId, secretAccessKey: key.SecretAccessKey }, { kind: 'user', arn });
    }
    return reply;
  };
}

/** A session has its role's own keys, which do not expire. */
export function stsService({ guard, identities, keyring }: Deps): ServiceHandler {
  return async (request) => {
    const { action, principal } = request;
    const answer = (result: object) => xmlReply(`${action}Response`, { [`${action}Result`]: result });
    if (action === 'GetCallerIdentity') return answer({ Arn: principal.arn, UserId: 'SANDBOX', Account: ACCOUNT });
    const params = Params.from(formOf(request));
    if (action !== 'AssumeRole' || params.at('Policy') || params.at('PolicyArns')) {
      throw new AwsError(
        'InvalidAction',
        'The sandbox has only GetCallerIdentity, and AssumeRole with no session policy.',
      );
    }
    const resource = params.required('RoleArn');
    const role = await identities.identity(resource);
    if (role?.arn !== resource) throw new AwsError('AccessDenied', `Not authorized to assume ${resource}`, 403);
    const context = conditions({ 'sts:ExternalId': params.text('ExternalId') });
    await guard.check(request, () => [
      { action: 'sts:AssumeRole', resource, context, resourcePolicy: role.trustPolicy },
    ]);
    const keys = keyring.credentialsFor(resource);
    const session = `${resource.split('/').at(-1)}/${params.required('RoleSessionName')}`;
    return answer({
      AssumedRoleUser: { Arn: `arn:aws:sts::${ACCOUNT}:assumed-role/${session}`, AssumedRoleId: 'SANDBOX' },
      Credentials: {
        AccessKeyId: keys.accessKeyId,
        SecretAccessKey: keys.secretAccessKey,
        SessionToken: 'sandbox',
        Expiration: new Date(Date.now() + 3_600_000).toISOString(),
      },
    });
  };
}
