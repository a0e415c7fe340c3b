import type { FunctionName } from '@drover/lambdas/functions';
import { PolicyStatement } from 'aws-cdk-lib/aws-iam';
import { EBS_KEY_USE } from './machines.ts';
import type { PolicyScope } from './scope.ts';
import { keyThrough } from './state.ts';

function usingKey(name: FunctionName, scope: PolicyScope): PolicyStatement[] {
  return [
    keyThrough(scope, 'dynamodb', 'kms:Decrypt'),
    keyThrough(scope, 'logs', 'kms:Encrypt', 'kms:Decrypt', 'kms:GenerateDataKey*', 'kms:DescribeKey'),
    ...(name === 'machines' || name === 'nodes' ? [keyThrough(scope, 'ec2', ...EBS_KEY_USE)] : []),
    // The secrets that files refer to may be under this key too. Each still needs its own tag.
    ...(name === 'nodes' ? [keyThrough(scope, 'secretsmanager', 'kms:Decrypt')] : []),
  ];
}

const passingRoles = (scope: PolicyScope): PolicyStatement =>
  new PolicyStatement({
    actions: ['iam:PassRole'],
    resources: [...scope.instanceRoles],
    conditions: { StringEquals: { 'iam:PassedToService': ['ec2.amazonaws.com', 'ec2.amazonaws.com.cn'] } },
  });

/** What a company's settings add to a Lambda's rights. */
export const companyStatements = (name: FunctionName, scope: PolicyScope): PolicyStatement[] => [
  ...(scope.companyKey ? usingKey(name, scope) : []),
  ...(scope.instanceRoles.length > 0 && (name === 'machines' || name === 'network') ? [passingRoles(scope)] : []),
];
