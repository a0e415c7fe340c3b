import { secretsPath } from '@drover/core';
import { PolicyStatement } from 'aws-cdk-lib/aws-iam';
import { makeClusterKeys } from './cluster-keys.ts';
import { allow, arn, ec2Arn, ownedByStack, type PolicyScope } from './scope.ts';

/** Route 53 has no conditions on tags: the steps check whose a zone or a record is. Only an empty zone can be deleted. */
function names(scope: PolicyScope): PolicyStatement[] {
  const resources = [`arn:${scope.partition}:route53:::hostedzone/*`];
  return [
    new PolicyStatement({ actions: ['route53:CreateHostedZone', 'route53:ListHostedZonesByName'], resources: ['*'] }),
    new PolicyStatement({
      actions: [
        'route53:AssociateVPCWithHostedZone',
        'route53:ChangeTagsForResource',
        'route53:DeleteHostedZone',
        'route53:GetHostedZone',
        'route53:ListResourceRecordSets',
        'route53:ListTagsForResource',
      ],
      resources,
    }),
    new PolicyStatement({
      actions: ['route53:ChangeResourceRecordSets'],
      resources,
      conditions: {
        'ForAllValues:StringEquals': { 'route53:ChangeResourceRecordSetsRecordTypes': ['A', 'CNAME', 'TXT'] },
      },
    }),
  ];
}

/** The stack owns the log groups under its path. Drover can neither read nor write their events. */
const logGroups = (scope: PolicyScope): PolicyStatement[] => [
  allow(['logs:DescribeLogGroups'], ['*']),
  allow(
    ['CreateLogGroup', 'DeleteLogGroup', 'ListTagsForResource', 'PutRetentionPolicy', 'TagResource'].map(
      (action) => `logs:${action}`,
    ),
    [arn(scope, 'logs', `log-group:${secretsPath(scope.stack)}/*`)],
  ),
];

/** For the AWS resources that software asks for. */
export const resourceStatements = (scope: PolicyScope): PolicyStatement[] => [
  ...names(scope),
  ...makeClusterKeys(scope),
  ...logGroups(scope),
  new PolicyStatement({
    actions: ['ec2:DeleteTags'],
    resources: [ec2Arn(scope, 'subnet')],
    conditions: {
      ...ownedByStack(scope),
      'ForAllValues:StringNotLike': { 'aws:TagKeys': ['drover:*'] },
      Null: { 'aws:TagKeys': 'false' },
    },
  }),
  new PolicyStatement({
    actions: ['ec2:DescribeSnapshots', 'ec2:DescribeVolumes', 'elasticloadbalancing:DescribeTags'],
    resources: ['*'],
  }),
];
