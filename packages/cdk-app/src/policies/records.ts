import { PolicyStatement } from 'aws-cdk-lib/aws-iam';
import type { PolicyScope } from './scope.ts';
import {
  deleteObjects,
  deleteSecrets,
  describeExecutions,
  readBucket,
  switchDemandCheck,
  writeTable,
} from './state.ts';

export const recordsStatements = (scope: PolicyScope): PolicyStatement[] => [
  writeTable(scope),
  ...readBucket(scope),
  deleteObjects(scope, 'clusters'),
  deleteObjects(scope, 'backups'),
  ...deleteSecrets(scope),
  describeExecutions(scope),
  switchDemandCheck(scope, 'EnableRule'),
  // To carry a long roll on, and to have guests follow a rotation. An execution acts only for the operation that holds the cluster's lock.
  new PolicyStatement({
    actions: ['states:StartExecution'],
    resources: scope.workflowArns.filter((arn) => /-(apply|repair|scale|restore|rotate|renew)$/.test(arn)),
  }),
];
