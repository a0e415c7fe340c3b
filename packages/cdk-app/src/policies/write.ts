import { PolicyStatement } from 'aws-cdk-lib/aws-iam';
import { lookupStatements } from './lookup.ts';
import type { PolicyScope } from './scope.ts';
import { describeExecutions, putObjects, readBucket, writeTable } from './state.ts';

export const writeStatements = (scope: PolicyScope): PolicyStatement[] => [
  writeTable(scope),
  ...readBucket(scope),
  ...putObjects(scope, 'specs'),
  new PolicyStatement({ actions: ['states:StartExecution'], resources: [...scope.workflowArns] }),
  describeExecutions(scope),
  ...lookupStatements(scope),
];
