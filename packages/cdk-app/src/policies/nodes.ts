import { TAG } from '@drover/core';
import { PolicyStatement } from 'aws-cdk-lib/aws-iam';
import { sendCommands } from './commands.ts';
import { moveTargets } from './exposure.ts';
import { readReferences } from './references.ts';
import { allow, ec2Arn, ownedByStack, type PolicyScope } from './scope.ts';
import { updateSecrets, putObjects, readBucket, readSecrets, writeTable } from './state.ts';

export const nodesStatements = (scope: PolicyScope): PolicyStatement[] => [
  writeTable(scope),
  ...readBucket(scope, 'transfers', 'backups'),
  ...putObjects(scope, 'transfers', 'backups'),
  ...readSecrets(scope),
  ...updateSecrets(scope),
  ...readReferences(scope),
  // A large cluster's instances get their names while the nodes are set up.
  new PolicyStatement({
    actions: ['ec2:CreateTags'],
    resources: ['instance', 'volume'].map((type) => ec2Arn(scope, type)),
    conditions: { ...ownedByStack(scope), 'ForAllValues:StringEquals': { 'aws:TagKeys': ['Name', TAG.node] } },
  }),
  // A restore detaches the CSI volumes that Nomad has lost track of, and may detach no other volume.
  new PolicyStatement({
    actions: ['ec2:DetachVolume'],
    resources: [ec2Arn(scope, 'instance')],
    conditions: ownedByStack(scope),
  }),
  // An apply also deletes the CSI volumes that have left the file, which the plugin may not.
  new PolicyStatement({
    actions: ['ec2:DetachVolume', 'ec2:DeleteVolume'],
    resources: [ec2Arn(scope, 'volume')],
    conditions: {
      StringEquals: {
        [`aws:ResourceTag/${TAG.stack}`]: scope.stack,
        'aws:ResourceTag/ebs.csi.aws.com/cluster': 'true',
      },
    },
  }),
  ...sendCommands(scope),
  ...moveTargets(scope, 'RegisterTargets', 'DeregisterTargets'),
  allow(['ec2:RebootInstances'], [ec2Arn(scope, 'instance')], ownedByStack(scope)),
  allow(['ec2:DescribeInstances', 'ec2:DescribeVolumes'], ['*']),
];
