import { TAG } from '@drover/core';
import { PolicyStatement } from 'aws-cdk-lib/aws-iam';
import { ALLOWED_BY_OWNER, arn, ec2Arn, iamArn, ownedByStack, taggedAtCreation, type PolicyScope } from './scope.ts';
import { readBucket, writeTable } from './state.ts';

/** Images and snapshots have no account in their ARNs, and a shared subnet has its owner's. */
const inAnyAccount = (scope: PolicyScope, type: string): string =>
  `arn:${scope.partition}:ec2:${scope.region}:*:${type}/*`;

const creating = (scope: PolicyScope): PolicyStatement[] => [
  new PolicyStatement({
    actions: ['ec2:RunInstances'],
    resources: [ec2Arn(scope, 'instance')],
    conditions: { StringEquals: { ...taggedAtCreation(scope).StringEquals, 'ec2:MetadataHttpTokens': 'required' } },
  }),
  new PolicyStatement({
    actions: ['ec2:RunInstances', 'ec2:CreateVolume'],
    resources: [ec2Arn(scope, 'volume')],
    conditions: taggedAtCreation(scope),
  }),
  new PolicyStatement({
    actions: ['ec2:RunInstances'],
    resources: [
      ...['image', 'subnet', 'security-group'].map((type) => inAnyAccount(scope, type)),
      ...['network-interface', 'key-pair', 'spot-instances-request'].map((type) => ec2Arn(scope, type)),
    ],
  }),
  new PolicyStatement({
    actions: ['ec2:RunInstances', 'ec2:CreateVolume'],
    resources: [inAnyAccount(scope, 'snapshot')],
    conditions: ALLOWED_BY_OWNER,
  }),
  new PolicyStatement({
    actions: ['iam:PassRole'],
    resources: [scope.baseRolePath, scope.nodeRolePath].map((path) => iamArn(scope, `role${path}*`)),
    conditions: { StringEquals: { 'iam:PassedToService': ['ec2.amazonaws.com', 'ec2.amazonaws.com.cn'] } },
  }),
  // An account's first spot launch creates this role with the caller's rights.
  new PolicyStatement({
    actions: ['iam:CreateServiceLinkedRole'],
    resources: [iamArn(scope, 'role/aws-service-role/spot.amazonaws.com/*')],
    conditions: { StringEquals: { 'iam:AWSServiceName': 'spot.amazonaws.com' } },
  }),
];

const tagging = (scope: PolicyScope): PolicyStatement[] => [
  new PolicyStatement({
    actions: ['ec2:CreateTags'],
    resources: ['instance', 'volume', 'network-interface', 'spot-instances-request'].map((type) => ec2Arn(scope, type)),
    conditions: { StringEquals: { 'ec2:CreateAction': ['RunInstances', 'CreateVolume'] } },
  }),
  new PolicyStatement({
    actions: ['ec2:CreateTags', 'ec2:DeleteTags'],
    resources: ['instance', 'volume', 'network-interface'].map((type) => ec2Arn(scope, type)),
    conditions: {
      ...ownedByStack(scope),
      'ForAllValues:StringNotEqualsIgnoreCase': { 'aws:TagKeys': [TAG.stack, TAG.cluster, TAG.clusterId, TAG.allow] },
      // DeleteTags with no keys removes every tag.
      Null: { 'aws:TagKeys': 'false' },
    },
  }),
];

const changing = (scope: PolicyScope): PolicyStatement[] => [
  new PolicyStatement({
    actions: [
      'ec2:TerminateInstances',
      'ec2:StartInstances',
      'ec2:StopInstances',
      'ec2:ModifyInstanceAttribute',
      'ec2:GetConsoleOutput',
      'ec2:AttachVolume',
      'ec2:DetachVolume',
    ],
    resources: [ec2Arn(scope, 'instance')],
    conditions: ownedByStack(scope),
  }),
  new PolicyStatement({
    actions: ['ec2:AttachVolume', 'ec2:DetachVolume', 'ec2:ModifyVolume', 'ec2:DeleteVolume'],
    resources: [ec2Arn(scope, 'volume')],
    conditions: ownedByStack(scope),
  }),
  new PolicyStatement({
    actions: ['ec2:AttachVolume', 'ec2:DetachVolume'],
    resources: [ec2Arn(scope, 'volume')],
    conditions: ALLOWED_BY_OWNER,
  }),
];

export const EBS_KEY_USE = [
  'kms:CreateGrant',
  'kms:Decrypt',
  'kms:DescribeKey',
  'kms:GenerateDataKeyWithoutPlaintext',
  'kms:ReEncryptFrom',
  'kms:ReEncryptTo',
];

/** AWS's own EBS key needs no statement: its own policy admits every caller that goes through EC2. */
const usingOwnersKeys = (scope: PolicyScope): PolicyStatement =>
  new PolicyStatement({
    actions: EBS_KEY_USE,
    resources: [arn(scope, 'kms', 'key/*')],
    conditions: { ...ALLOWED_BY_OWNER, StringEquals: { 'kms:ViaService': `ec2.${scope.region}.amazonaws.com` } },
  });

export const machinesStatements = (scope: PolicyScope): PolicyStatement[] => [
  writeTable(scope),
  ...readBucket(scope),
  ...creating(scope),
  ...tagging(scope),
  ...changing(scope),
  usingOwnersKeys(scope),
  new PolicyStatement({
    actions: ['ec2:DescribeImages', 'ec2:DescribeInstances', 'ec2:DescribeVolumes', 'ec2:DescribeVolumesModifications'],
    resources: ['*'],
  }),
];
