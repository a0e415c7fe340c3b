import type { PolicyStatement } from 'aws-cdk-lib/aws-iam';
import type { PolicyScope } from './scope.ts';
import { deleteObjects, deleteSecrets, readBucket, writeTable } from './state.ts';

export const recordsStatements = (scope: PolicyScope): PolicyStatement[] => [
  writeTable(scope),
  ...readBucket(scope),
  deleteObjects(scope, 'clusters'),
  ...deleteSecrets(scope),
];
