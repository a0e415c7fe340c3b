import { secretsPath } from '@drover/core/settings';
import { Effect, PolicyStatement } from 'aws-cdk-lib/aws-iam';
import type { PolicyScope } from './scope.ts';

/** What it takes to check a cluster file against the account. Nothing here changes anything. */
export const lookupStatements = (scope: PolicyScope): PolicyStatement[] => [
  new PolicyStatement({
    actions: [
      'ec2:DescribeAvailabilityZones',
      'ec2:DescribeImages',
      'ec2:DescribeInstanceTypeOfferings',
      'ec2:DescribeInstanceTypes',
      'ec2:DescribeInstances',
      'ec2:DescribeKeyPairs',
      'ec2:DescribeNetworkInterfaces',
      'ec2:DescribeRouteTables',
      'ec2:DescribeSecurityGroups',
      'ec2:DescribeSnapshots',
      'ec2:DescribeSubnets',
      'ec2:DescribeVolumes',
      'ec2:DescribeVpcEndpoints',
      'ec2:DescribeVpcs',
    ],
    resources: ['*'],
  }),
  new PolicyStatement({
    actions: ['iam:GetPolicy'],
    resources: ['aws', scope.account].map((account) => `arn:${scope.partition}:iam::${account}:policy/*`),
  }),
  new PolicyStatement({
    actions: ['kms:DescribeKey', 'kms:ListResourceTags'],
    resources: [`arn:${scope.partition}:kms:${scope.region}:${scope.account}:key/*`],
  }),
  // An image's id may be in any parameter, but for clusters' secrets.
  new PolicyStatement({
    actions: ['ssm:GetParameter'],
    notResources: [`arn:${scope.partition}:ssm:*:*:parameter${secretsPath('*')}/*`],
  }),
  // The policy of aws/ssm admits the whole account, so the right above would also open its SecureStrings.
  new PolicyStatement({
    effect: Effect.DENY,
    actions: ['kms:Decrypt'],
    notResources: [scope.keyArn],
    conditions: { StringEquals: { 'kms:ViaService': `ssm.${scope.region}.amazonaws.com` } },
  }),
];
