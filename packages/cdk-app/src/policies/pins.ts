import type { PolicyStatement } from 'aws-cdk-lib/aws-iam';
import { lookupStatements } from './lookup.ts';
import type { PolicyScope } from './scope.ts';
import { createSecrets, putObjects, readBucket, readSecrets, writeTable } from './state.ts';

export const pinsStatements = (scope: PolicyScope): PolicyStatement[] => [
  writeTable(scope),
  ...readBucket(scope),
  ...putObjects(scope, 'clusters'),
  ...readSecrets(scope),
  ...createSecrets(scope),
  ...lookupStatements(scope),
];
