import { secretsPath, TAG } from '@drover/core';
import { ROUTES } from '@drover/core/contract';
import { KEY_PART } from '@drover/core/state';
import { Effect, PolicyStatement } from 'aws-cdk-lib/aws-iam';
import { arn, iamArn, type BoundaryScope } from './scope.ts';

const CSI_NAME = 'CSIVolumeName';
const API_ROOTS = [...new Set(Object.keys(ROUTES).map((route) => route.split('/')[2]))];

const deny = (actions: string[], resources: string[] = ['*'], conditions?: Record<string, unknown>): PolicyStatement =>
  new PolicyStatement({ effect: Effect.DENY, actions, resources, conditions });

/** Ways to take on another identity, or to have code run under one. */
const OTHER_IDENTITIES = [
  'iam:*',
  'account:*',
  'organizations:*',
  'sso:*',
  'identitystore:*',
  'cloudformation:Create*',
  'cloudformation:Delete*',
  'cloudformation:Execute*',
  'cloudformation:Update*',
  'lambda:Update*',
];

/** Ways to run commands on other machines, or to read what was run. */
const REMOTE_COMMANDS = [
  'ssm:SendCommand',
  'ssm:CancelCommand',
  'ssm:GetCommandInvocation',
  'ssm:ListCommand*',
  'ssm:Start*',
  'ssm:ResumeSession',
  'ssm:CreateAssociation*',
  'ssm:UpdateAssociation',
  'ssm:Register*',
  'ssm:UpdateMaintenanceWindow*',
  'ec2-instance-connect:*',
];

const anyClustersSecrets = (scope: BoundaryScope): string =>
  `arn:${scope.partition}:ssm:*:*:parameter${secretsPath('*')}/*`;

const droversOwn = (scope: BoundaryScope): PolicyStatement[] => [
  deny(['dynamodb:*'], [scope.tableArn, `${scope.tableArn}/*`]),
  deny(['s3:*'], [scope.bucketArn, `${scope.bucketArn}/*`]),
  // The CSI driver needs the company's key for its volumes.
  deny(['kms:*'], [scope.keyArn], scope.companyKey ? { StringNotLike: { 'kms:ViaService': 'ec2.*' } } : undefined),
  deny(['ssm:*'], [anyClustersSecrets(scope), ...scope.documentArns]),
  // Stops a recursive read from a parent path, which a deny on the parameters themselves does not.
  deny(['kms:*'], ['*'], { StringLike: { 'kms:EncryptionContext:PARAMETER_ARN': anyClustersSecrets(scope) } }),
  // A boundary has room for one ARN of each workflow, so their executions share one.
  deny(['states:*'], [...scope.workflowArns, arn(scope, 'states', `execution:${scope.stack}-*`)]),
  // `?` stands for the slashes, since what comes before a slash may be read as a resource type, with no wildcards.
  deny(
    ['execute-api:*'],
    API_ROOTS.map((path) => `arn:${scope.partition}:execute-api:*:${scope.account}:*?v1?${path}*`),
  ),
  // An unseal key's policy says who may use it, and leaves changing that to IAM.
  deny(['kms:Put*', 'kms:Disable*', 'kms:Schedule*', 'kms:Untag*', 'kms:*Alias'], ['*'], {
    StringEquals: { [`aws:ResourceTag/${TAG.part}`]: KEY_PART },
  }),
  // The control plane of any stack in the account.
  deny(['lambda:*', 'apigateway:*', 'logs:*', 'dynamodb:*', 'states:*', 'sqs:*', 'kms:*'], ['*'], {
    Null: { [`aws:ResourceTag/${TAG.stack}`]: 'false', [`aws:ResourceTag/${TAG.clusterId}`]: 'true' },
  }),
];

/** A role carries its cluster's id as a tag, which it cannot change. */
const ofAnotherCluster = (key: 'aws:ResourceTag' | 'aws:RequestTag'): Record<string, unknown> => ({
  Null: { [`${key}/${TAG.clusterId}`]: 'false' },
  StringNotEquals: { [`${key}/${TAG.clusterId}`]: `\${aws:PrincipalTag/${TAG.clusterId}}` },
});

const otherClusters = (): PolicyStatement[] => [
  deny(['ec2:*', 'ebs:*', 'elasticloadbalancing:*', 'kms:*', 'logs:*'], ['*'], ofAnotherCluster('aws:ResourceTag')),
  deny(['ec2:CreateTags'], ['*'], ofAnotherCluster('aws:RequestTag')),
  // A volume, snapshot or secret that another cluster's file refers to.
  deny(['ec2:*', 'ebs:*', 'ssm:*', 'secretsmanager:*'], ['*'], {
    Null: { [`aws:ResourceTag/${TAG.allow}`]: 'false' },
    StringNotEquals: { [`aws:ResourceTag/${TAG.allow}`]: `\${aws:PrincipalTag/${TAG.cluster}}` },
  }),
  // Tags decide what Drover owns and may use, so a node sets them only on what it is creating.
  deny(
    ['ec2:CreateTags', 'ec2:DeleteTags', 'kms:TagResource', 'ssm:AddTagsToResource', 'secretsmanager:TagResource'],
    ['*'],
    {
      'ForAnyValue:StringLike': { 'aws:TagKeys': ['drover:*', CSI_NAME] },
      Null: { 'ec2:CreateAction': 'true' },
    },
  ),
  // With no keys named, this call removes every tag.
  deny(['ec2:DeleteTags'], ['*'], { Null: { 'aws:TagKeys': 'true' } }),
];

/** A node may assume only a role of its own cluster's, as the CSI controller does. Those are under this boundary too. */
const otherRoles = (scope: BoundaryScope): PolicyStatement =>
  new PolicyStatement({
    effect: Effect.DENY,
    actions: ['sts:*'],
    notResources: [iamArn(scope, `role${scope.nodeRolePath}\${aws:PrincipalTag/${TAG.cluster}}/*`)],
  });

/** Only Drover deletes the volumes that a file declares: the nodes' own, and the CSI volumes, which it names thus. */
const declaredVolumes = (): PolicyStatement[] => [
  deny(['ec2:DeleteVolume'], ['*'], { Null: { [`aws:ResourceTag/${TAG.node}`]: 'false' } }),
  deny(['ec2:DeleteVolume'], ['*'], {
    StringLike: { [`aws:ResourceTag/${CSI_NAME}`]: `*.\${aws:PrincipalTag/${TAG.clusterId}}.*` },
  }),
];

export const denials = (scope: BoundaryScope): PolicyStatement[] => [
  deny(OTHER_IDENTITIES),
  otherRoles(scope),
  deny(REMOTE_COMMANDS),
  ...declaredVolumes(),
  ...droversOwn(scope),
  ...otherClusters(),
];

/** The most that a cluster file can give its nodes. A boundary grants nothing by itself. */
export const boundaryStatements = (scope: BoundaryScope): PolicyStatement[] => [
  new PolicyStatement({ actions: ['*'], resources: ['*'] }),
  ...denials(scope),
];
