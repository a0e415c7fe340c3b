import type { PolicyStatement } from 'aws-cdk-lib/aws-iam';
import type { PolicyScope } from './scope.ts';
import { readBucket, readSecrets, readTable } from './state.ts';

export const credentialsStatements = (scope: PolicyScope): PolicyStatement[] => [
  readTable(scope),
  ...readBucket(scope),
  ...readSecrets(scope),
];
