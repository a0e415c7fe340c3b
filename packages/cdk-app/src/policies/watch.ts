import { PolicyStatement } from 'aws-cdk-lib/aws-iam';
import { removeBackups } from './backups.ts';
import { sendCommands } from './commands.ts';
import { moveTargets } from './exposure.ts';
import { receiveEvents } from './queue.ts';
import type { PolicyScope } from './scope.ts';
import {
  deleteSecrets,
  describeExecutions,
  putObjects,
  readBucket,
  readSecrets,
  switchDemandCheck,
  writeTable,
} from './state.ts';

export const watchStatements = (scope: PolicyScope): PolicyStatement[] => [
  ...receiveEvents(scope),
  writeTable(scope),
  // A server tells of its members only for a token, and a long answer comes through the bucket.
  ...readSecrets(scope),
  ...sendCommands(scope),
  ...readBucket(scope, 'transfers'),
  ...putObjects(scope, 'transfers'),
  new PolicyStatement({
    actions: ['states:StartExecution'],
    resources: scope.workflowArns.filter((arn) => /-(repair|scale|renew|backup|copy)$/.test(arn)),
  }),
  describeExecutions(scope),
  switchDemandCheck(scope, 'EnableRule', 'DisableRule'),
  new PolicyStatement({
    actions: ['ec2:DescribeInstances', 'ec2:DescribeVolumes'],
    resources: ['*'],
  }),
  ...moveTargets(scope, 'DeregisterTargets'),
  ...removeBackups(scope),
  // Those that were kept for a deleted cluster's backups.
  ...deleteSecrets(scope),
];
