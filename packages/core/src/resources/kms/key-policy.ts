import type { Settings } from '../../settings.ts';

/** Nothing that uses the key, or lets another use it without a change to this policy or a replica's. */
const ADMINISTRATION = [
  ...['Describe*', 'Get*', 'List*', 'Enable*', 'Disable*', 'PutKeyPolicy', 'TagResource', 'UntagResource'],
  ...['CreateAlias', 'DeleteAlias', 'ScheduleKeyDeletion', 'CancelKeyDeletion', 'ReplicateKey', 'UpdatePrimaryRegion'],
].map((action) => `kms:${action}`);

interface Statement {
  readonly Sid?: string;
  readonly Condition?: { readonly ArnEquals?: Readonly<Record<string, string | readonly string[]>> };
}

const allowing = ({ partition, account }: Settings, Sid: string, Action: readonly string[]): Statement => {
  const statement = { Effect: 'Allow', Principal: { AWS: `arn:${partition}:iam::${account}:root` }, Resource: '*' };
  return Object.assign({ Sid }, statement, { Action });
};

const policyOf = (Statement: readonly Statement[]): string => JSON.stringify({ Version: '2012-10-17', Statement });

/** KMS stores a list of one as its item. */
const statementsIn = (policy: string): Statement[] =>
  [(JSON.parse(policy) as { Statement?: Statement | Statement[] }).Statement ?? []].flat();

/** Lets the account manage the key, and nobody use it. */
export const basePolicy = (settings: Settings): string =>
  policyOf([allowing(settings, 'Administration', ADMINISTRATION)]);

/** The roles are named in a condition, as KMS refuses a principal that does not exist yet. */
export const withRoles = (settings: Settings, policy: string, sid: string, roles: readonly string[]): string =>
  policyOf([
    ...statementsIn(policy).filter(({ Sid }) => Sid !== sid),
    {
      ...allowing(settings, sid, ['kms:Encrypt', 'kms:Decrypt']),
      Condition: { ArnEquals: { 'aws:PrincipalArn': roles } },
    },
  ]);

/** Statements that an administrator has added do not count. */
export const rolesIn = (policy: string, sid: string): string[] =>
  [statementsIn(policy).find(({ Sid }) => Sid === sid)?.Condition?.ArnEquals?.['aws:PrincipalArn'] ?? []].flat();
