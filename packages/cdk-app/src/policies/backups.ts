import { PolicyStatement } from 'aws-cdk-lib/aws-iam';
import { ALLOWED_BY_OWNER, ec2Arn, ownedByStack, taggedAtCreation, type PolicyScope } from './scope.ts';
import { deleteObjects } from './state.ts';

/** A snapshot has no account in its ARN. */
const snapshots = (scope: PolicyScope): string[] => [`arn:${scope.partition}:ec2:${scope.region}::snapshot/*`];

export const snapshotVolumes = (scope: PolicyScope): PolicyStatement[] => [
  ...[ownedByStack(scope), ALLOWED_BY_OWNER].map(
    (conditions) =>
      new PolicyStatement({ actions: ['ec2:CreateSnapshot'], resources: [ec2Arn(scope, 'volume')], conditions }),
  ),
  new PolicyStatement({
    actions: ['ec2:CreateSnapshot'],
    resources: snapshots(scope),
    conditions: taggedAtCreation(scope),
  }),
  new PolicyStatement({
    actions: ['ec2:CreateTags'],
    resources: snapshots(scope),
    conditions: { StringEquals: { 'ec2:CreateAction': 'CreateSnapshot' } },
  }),
];

export const removeBackups = (scope: PolicyScope): PolicyStatement[] => [
  deleteObjects(scope, 'backups'),
  new PolicyStatement({
    actions: ['ec2:DeleteSnapshot'],
    resources: snapshots(scope),
    conditions: ownedByStack(scope),
  }),
  new PolicyStatement({ actions: ['ec2:DescribeSnapshots'], resources: ['*'] }),
];
