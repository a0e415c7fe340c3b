import { TAG } from '@drover/core';
import { COPIES_FOLDER, KEY_PART } from '@drover/core/state';
import { Effect, PolicyStatement } from 'aws-cdk-lib/aws-iam';
import { onBorrowedKeys, tagged } from './cluster-keys.ts';
import { EBS_KEY_USE } from './machines.ts';
import { allow, ALLOWED_BY_OWNER, arn, ownedByStack, taggedAtCreation, type PolicyScope } from './scope.ts';
import { createSecrets, putObjects } from './state.ts';

const keysEverywhere = ({ partition, account }: PolicyScope, owner = account): string[] => [
  `arn:${partition}:kms:*:${owner}:key/*`,
];

const through = (service: string) => ({ ...ALLOWED_BY_OWNER, StringLike: { 'kms:ViaService': `${service}.*` } });

/** The step checks that a bucket's tag names the cluster. */
export const checkBuckets = ({ partition }: PolicyScope): PolicyStatement =>
  allow(['s3:GetBucketTagging'], [`arn:${partition}:s3:::*`]);

export const findClusterKeys = (scope: PolicyScope): PolicyStatement[] => [
  allow(['kms:ListAliases'], ['*']),
  allow(['kms:DescribeKey'], keysEverywhere(scope)),
];

function copySnapshots(scope: PolicyScope): PolicyStatement[] {
  const snapshots = [`arn:${scope.partition}:ec2:*::snapshot/*`];
  const isCopy = { Null: { [`aws:ResourceTag/${TAG.copy}`]: 'false' } };
  return [
    allow(['ec2:DescribeSnapshots'], ['*']),
    // IAM judges the call on its source, and on the snapshot that it makes.
    allow(['ec2:CopySnapshot'], snapshots, ownedByStack(scope)),
    allow(['ec2:CopySnapshot'], snapshots, taggedAtCreation(scope)),
    allow(['ec2:CreateTags'], snapshots, { StringEquals: { 'ec2:CreateAction': 'CopySnapshot' } }),
    allow(['ec2:DeleteSnapshot'], snapshots, { ...ownedByStack(scope), ...isCopy }),
    allow(EBS_KEY_USE, keysEverywhere(scope), through('ec2')),
  ];
}

/** KMS asks for the rights to create and tag a key in the replica's region. No key of this region can be tagged. */
const replicateKeys = (scope: PolicyScope): PolicyStatement[] => [
  allow(['kms:ReplicateKey'], [arn(scope, 'kms', 'key/*')], tagged(scope, 'aws:ResourceTag')),
  allow(['kms:CreateKey', 'kms:TagResource'], ['*'], {
    StringEquals: { [`aws:RequestTag/${TAG.part}`]: KEY_PART },
    Null: { 'kms:ResourceAliases': 'true', [`aws:ResourceTag/${TAG.stack}`]: 'true' },
  }),
  new PolicyStatement({ effect: Effect.DENY, actions: ['kms:TagResource'], resources: [arn(scope, 'kms', 'key/*')] }),
];

/** Drover can neither read nor delete what it has written to another bucket. */
export const writeCopies = (scope: PolicyScope): PolicyStatement[] => [
  checkBuckets(scope),
  allow(['s3:PutObject'], [`arn:${scope.partition}:s3:::*/${COPIES_FOLDER}/${scope.region}/${scope.stack}/*`]),
  allow(['kms:GenerateDataKey'], keysEverywhere(scope, '*'), through('s3')),
  ...copySnapshots(scope),
  ...findClusterKeys(scope),
  ...replicateKeys(scope),
];

export const importCopies = (scope: PolicyScope): PolicyStatement[] => [
  checkBuckets(scope),
  ...putObjects(scope, 'backups'),
  ...createSecrets(scope),
  allow(['kms:CreateAlias'], [arn(scope, 'kms', `alias/drover/${scope.stack}/*`)]),
  onBorrowedKeys(scope, ['kms:CreateAlias']),
];
