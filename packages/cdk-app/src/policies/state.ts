import { demandRuleName } from '@drover/core/model';
import { PolicyStatement } from 'aws-cdk-lib/aws-iam';
import { removeClusterKeys } from './cluster-keys.ts';
import { allow, arn, type PolicyScope } from './scope.ts';

/** The bucket's folders: cluster files by hash, what each cluster has pinned, sealed messages, and backups. */
type Folder = 'specs' | 'clusters' | 'transfers' | 'transfers/tokens' | 'backups';

const TABLE_READS = ['dynamodb:GetItem', 'dynamodb:Query'];
const TABLE_WRITES = ['dynamodb:PutItem', 'dynamodb:DeleteItem', 'dynamodb:BatchWriteItem'];

const objects = (scope: PolicyScope, ...folders: Folder[]): string[] =>
  folders.map((folder) => `${scope.bucketArn}/${folder}/*`);

/** No role can use the key directly: only a service can, on its behalf. */
export const keyThrough = (scope: PolicyScope, service: string, ...actions: string[]): PolicyStatement =>
  new PolicyStatement({
    actions,
    resources: [scope.keyArn],
    conditions: { StringEquals: { 'kms:ViaService': `${service}.${scope.region}.amazonaws.com` } },
  });

export const readTable = (scope: PolicyScope): PolicyStatement => allow(TABLE_READS, [scope.tableArn]);

export const writeTable = (scope: PolicyScope): PolicyStatement =>
  allow([...TABLE_READS, ...TABLE_WRITES], [scope.tableArn]);

export const readBucket = (scope: PolicyScope, ...more: Folder[]): PolicyStatement[] => [
  allow(['s3:GetObject'], objects(scope, 'specs', 'clusters', ...more)),
  // Without this, S3 answers a request for a missing object with AccessDenied.
  allow(['s3:ListBucket'], [scope.bucketArn]),
  keyThrough(scope, 's3', 'kms:Decrypt'),
];

export const putObjects = (scope: PolicyScope, ...folders: Folder[]): PolicyStatement[] => [
  allow(['s3:PutObject'], objects(scope, ...folders)),
  keyThrough(scope, 's3', 'kms:GenerateDataKey'),
];

export const deleteObjects = (scope: PolicyScope, folder: Folder): PolicyStatement =>
  allow(['s3:DeleteObject'], objects(scope, folder));

export const readSecrets = (scope: PolicyScope): PolicyStatement[] => [
  allow(['ssm:GetParameter'], [scope.secretsArn]),
  keyThrough(scope, 'ssm', 'kms:Decrypt'),
];

export const createSecrets = (scope: PolicyScope): PolicyStatement[] => [
  // PutParameter with tags needs AddTagsToResource as well.
  allow(['ssm:PutParameter', 'ssm:AddTagsToResource'], [scope.secretsArn]),
  keyThrough(scope, 'ssm', 'kms:Encrypt'),
];

/** A rotation changes both of a cluster's parameters. Beyond 4 KB, Parameter Store encrypts one with a data key. */
export const updateSecrets = (scope: PolicyScope): PolicyStatement[] => [
  ...createSecrets(scope),
  keyThrough(scope, 'ssm', 'kms:GenerateDataKey'),
];

export const deleteSecrets = (scope: PolicyScope): PolicyStatement[] => [
  allow(['ssm:DeleteParameter'], [scope.secretsArn]),
  ...removeClusterKeys(scope),
];

export const switchDemandCheck = (scope: PolicyScope, ...actions: ('EnableRule' | 'DisableRule')[]): PolicyStatement =>
  allow(
    actions.map((action) => `events:${action}`),
    [arn(scope, 'events', `rule/${demandRuleName(scope.stack)}`)],
  );

export const describeExecutions = (scope: PolicyScope): PolicyStatement =>
  allow(['states:DescribeExecution'], [...scope.executionArns]);
