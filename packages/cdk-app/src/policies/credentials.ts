import type { PolicyStatement } from 'aws-cdk-lib/aws-iam';
import { findClusterKeys } from './copies.ts';
import type { PolicyScope } from './scope.ts';
import { describeExecutions, readBucket, readSecrets, readTable } from './state.ts';

export const credentialsStatements = (scope: PolicyScope): PolicyStatement[] => [
  readTable(scope),
  // A role's new tokens come from an operation, through the bucket.
  describeExecutions(scope),
  ...readBucket(scope, 'transfers/tokens', 'backups'),
  // An export says where its Vault can be restored.
  ...findClusterKeys(scope),
  ...readSecrets(scope),
];
