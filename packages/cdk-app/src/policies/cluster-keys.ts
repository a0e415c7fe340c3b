import { TAG } from '@drover/core';
import { KEY_PART } from '@drover/core/state';
import { Effect, PolicyStatement } from 'aws-cdk-lib/aws-iam';
import { allow, arn, iamArn, type PolicyScope } from './scope.ts';

/** The part tells clusters' keys from the stack's own. */
export const tagged = (scope: PolicyScope, prefix: 'aws:ResourceTag' | 'aws:RequestTag'): Record<string, unknown> => ({
  StringEquals: { [`${prefix}/${TAG.stack}`]: scope.stack, [`${prefix}/${TAG.part}`]: KEY_PART },
});

/** A cluster that was restored from a copy uses a key that belongs to no stack. The import checks whom its tags name. */
export const onBorrowedKeys = (scope: PolicyScope, actions: string[]): PolicyStatement =>
  allow(actions, [arn(scope, 'kms', 'key/*')], {
    StringEquals: { [`aws:ResourceTag/${TAG.part}`]: KEY_PART },
    Null: { [`aws:ResourceTag/${TAG.stack}`]: 'true', [`aws:ResourceTag/${TAG.allow}`]: 'false' },
  });

/** A call on an alias needs the right on both the alias and its key. */
const onKeys = (scope: PolicyScope, onAlias: string, actions: string[]): PolicyStatement[] => [
  new PolicyStatement({ actions: ['kms:ListAliases'], resources: ['*'] }),
  new PolicyStatement({ actions: [onAlias], resources: [arn(scope, 'kms', `alias/drover/${scope.stack}/*`)] }),
  new PolicyStatement({
    actions: [onAlias, 'kms:ScheduleKeyDeletion', ...actions],
    resources: [arn(scope, 'kms', 'key/*')],
    conditions: tagged(scope, 'aws:ResourceTag'),
  }),
];

export const removeClusterKeys = (scope: PolicyScope): PolicyStatement[] => [
  ...onKeys(scope, 'kms:DeleteAlias', []),
  onBorrowedKeys(scope, ['kms:DeleteAlias']),
];

export const makeClusterKeys = (scope: PolicyScope): PolicyStatement[] => [
  ...onKeys(scope, 'kms:CreateAlias', ['kms:EnableKeyRotation', 'kms:GetKeyPolicy', 'kms:PutKeyPolicy']),
  new PolicyStatement({ actions: ['kms:ListKeys'], resources: ['*'] }),
  new PolicyStatement({ actions: ['kms:DescribeKey'], resources: [arn(scope, 'kms', 'key/*')] }),
  // KMS has no condition for "only while creating". A key that has an alias is not new.
  new PolicyStatement({
    actions: ['kms:CreateKey', 'kms:TagResource'],
    resources: ['*'],
    conditions: {
      ...tagged(scope, 'aws:RequestTag'),
      Null: { 'kms:ResourceAliases': 'true' },
    },
  }),
  new PolicyStatement({ effect: Effect.DENY, actions: ['kms:TagResource'], resources: [scope.keyArn] }),
];

/** An account's first multi-Region key creates a role of KMS's own, with the caller's rights. */
export const shareClusterKeys = (scope: PolicyScope): PolicyStatement[] => [
  onBorrowedKeys(scope, ['kms:GetKeyPolicy', 'kms:PutKeyPolicy']),
  allow(['iam:CreateServiceLinkedRole'], [iamArn(scope, 'role/aws-service-role/mrk.kms.amazonaws.com/*')], {
    StringEquals: { 'iam:AWSServiceName': 'mrk.kms.amazonaws.com' },
  }),
];
