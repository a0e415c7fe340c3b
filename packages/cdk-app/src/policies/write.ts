import { PolicyStatement } from 'aws-cdk-lib/aws-iam';
import { checkExposure } from './exposure.ts';
import { lookupStatements } from './lookup.ts';
import { checkReferences } from './references.ts';
import { ec2Arn, ownedByStack, type PolicyScope } from './scope.ts';
import { deleteSecrets, describeExecutions, putObjects, readBucket, writeTable } from './state.ts';

export const writeStatements = (scope: PolicyScope): PolicyStatement[] => [
  writeTable(scope),
  ...readBucket(scope),
  ...putObjects(scope, 'specs'),
  new PolicyStatement({ actions: ['states:StartExecution'], resources: [...scope.workflowArns] }),
  describeExecutions(scope),
  ...lookupStatements(scope),
  ...checkExposure(scope),
  checkReferences(scope),
  // For a plan's cost and quotas.
  new PolicyStatement({
    actions: [
      'ec2:DescribeAddresses',
      'pricing:GetProducts',
      'servicequotas:GetAWSDefaultServiceQuota',
      'servicequotas:GetServiceQuota',
    ],
    resources: ['*'],
  }),
  // For kept volumes, and the secrets that were kept with them.
  new PolicyStatement({
    actions: ['ec2:DeleteVolume'],
    resources: [ec2Arn(scope, 'volume')],
    conditions: ownedByStack(scope),
  }),
  ...deleteSecrets(scope),
];
