import type { PolicyStatement } from 'aws-cdk-lib/aws-iam';
import { allow, ALLOWED_BY_OWNER, arn, ownedByStack, type PolicyScope } from './scope.ts';

const actions = (...names: string[]): string[] => names.map((name) => `elasticloadbalancing:${name}`);

/** What a plan reads to check the certificates, zones and target groups that a file names, and to find drift. */
export const checkExposure = (scope: PolicyScope): PolicyStatement[] => [
  allow(['acm:DescribeCertificate', 'acm:ListTagsForCertificate'], [arn(scope, 'acm', 'certificate/*')]),
  allow(['route53:GetHostedZone', 'route53:ListTagsForResource'], [`arn:${scope.partition}:route53:::hostedzone/*`]),
  allow(
    actions(
      'DescribeListeners',
      'DescribeLoadBalancers',
      'DescribeTags',
      'DescribeTargetGroups',
      'DescribeTargetHealth',
    ),
    ['*'],
  ),
];

/** Changes the targets of the stack's own target groups, and of those whose owners allow it. */
export function moveTargets(
  scope: PolicyScope,
  ...calls: ('RegisterTargets' | 'DeregisterTargets')[]
): PolicyStatement[] {
  const resources = [arn(scope, 'elasticloadbalancing', 'targetgroup/*')];
  return [
    allow(actions('DescribeTargetHealth'), ['*']),
    ...[ownedByStack(scope), ALLOWED_BY_OWNER].map((condition) => allow(actions(...calls), resources, condition)),
  ];
}
