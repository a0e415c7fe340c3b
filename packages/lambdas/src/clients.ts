import { CloudWatchLogsClient } from '@aws-sdk/client-cloudwatch-logs';
import { ACMClient } from '@aws-sdk/client-acm';
import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { EC2Client } from '@aws-sdk/client-ec2';
import { ElasticLoadBalancingClient } from '@aws-sdk/client-elastic-load-balancing';
import { ElasticLoadBalancingV2Client } from '@aws-sdk/client-elastic-load-balancing-v2';
import { EventBridgeClient } from '@aws-sdk/client-eventbridge';
import { IAMClient } from '@aws-sdk/client-iam';
import { KMSClient } from '@aws-sdk/client-kms';
import { PricingClient } from '@aws-sdk/client-pricing';
import { Route53Client } from '@aws-sdk/client-route-53';
import { S3Client } from '@aws-sdk/client-s3';
import { SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { ServiceQuotasClient } from '@aws-sdk/client-service-quotas';
import { SFNClient } from '@aws-sdk/client-sfn';
import { SSMClient } from '@aws-sdk/client-ssm';
import { getSignedUrl } from '@aws-sdk/s3-request-presigner';
import type { Settings } from '@drover/core';
import * as aws from '@drover/core/aws';

/** Builds the client of one service. Each is a constant of its own, so that a bundle holds only those that it names. */
type Connect<Name extends keyof aws.Aws> = (settings: Settings) => aws.Aws[Name];

/** By default the SDK waits for ever, so one stalled connection would use up a Lambda's whole time. */
const options = ({ region }: Settings) => ({
  region,
  maxAttempts: 5,
  requestHandler: { connectionTimeout: 5_000, requestTimeout: 25_000, throwOnRequestTimeout: true },
});

/** A plan can do without prices and quotas, so it does not try for long. */
const optional = (settings: Settings, region: string) => ({ ...options(settings), region, maxAttempts: 3 });

export const acm: Connect<'acm'> = (settings) => aws.acmCalls(new ACMClient(options(settings)));
export const classicElb: Connect<'classicElb'> = (settings) =>
  aws.classicElbCalls(new ElasticLoadBalancingClient(options(settings)));
export const dynamodb: Connect<'dynamodb'> = (settings) => aws.dynamoDbCalls(new DynamoDBClient(options(settings)));
export const ec2: Connect<'ec2'> = (settings) => aws.ec2Calls(new EC2Client(options(settings)));
export const elb: Connect<'elb'> = (settings) => aws.elbCalls(new ElasticLoadBalancingV2Client(options(settings)));
export const eventBridge: Connect<'eventBridge'> = (settings) =>
  aws.eventBridgeCalls(new EventBridgeClient(options(settings)));
export const iam: Connect<'iam'> = (settings) => aws.iamCalls(new IAMClient(options(settings)));
export const kms: Connect<'kms'> = (settings) => aws.kmsCalls(new KMSClient(options(settings)));
export const logs: Connect<'logs'> = (settings) => aws.cloudWatchLogsCalls(new CloudWatchLogsClient(options(settings)));
export const route53: Connect<'route53'> = (settings) => aws.route53Calls(new Route53Client(options(settings)));
export const s3: Connect<'s3'> = (settings) => aws.s3Calls(new S3Client(options(settings)));
export const secretsManager: Connect<'secretsManager'> = (settings) =>
  aws.secretsManagerCalls(new SecretsManagerClient(options(settings)));
export const sfn: Connect<'sfn'> = (settings) => aws.stepFunctionsCalls(new SFNClient(options(settings)));
export const ssm: Connect<'ssm'> = (settings) => aws.ssmCalls(new SSMClient(options(settings)));

export const ec2Once: Connect<'ec2Once'> = (settings) =>
  aws.ec2Calls(new EC2Client({ ...options(settings), maxAttempts: 1 }));

export const presigningS3: Connect<'presigningS3'> = (settings) => {
  const client = new S3Client(options(settings));
  return aws.presigningS3Calls(client, (command, signing) => getSignedUrl(client, command, signing));
};

export const pricing: Connect<'pricing'> = (settings) => {
  const { partition, region } = settings;
  const priced = partition === 'aws-cn' ? 'cn-northwest-1' : aws.globalRegion(partition, region);
  return aws.pricingCalls(new PricingClient(optional(settings, priced)));
};

export const quotas: Connect<'quotas'> = (settings) =>
  aws.serviceQuotasCalls(new ServiceQuotasClient(optional(settings, settings.region)));

export const globalQuotas: Connect<'globalQuotas'> = (settings) =>
  quotas({ ...settings, region: aws.globalRegion(settings.partition, settings.region) });

export const ec2In: Connect<'ec2In'> = (settings) => (region) => ec2({ ...settings, region });
export const kmsIn: Connect<'kmsIn'> = (settings) => (region) => kms({ ...settings, region });
export const s3In: Connect<'s3In'> = (settings) => (region) => s3({ ...settings, region });

export function connect<Name extends keyof aws.Aws>(
  settings: Settings,
  services: { [N in Name]: Connect<N> },
): aws.Aws<Name> {
  const clients = Object.entries<Connect<Name>>(services).map(([name, build]) => [name, build(settings)]);
  return Object.fromEntries(clients) as aws.Aws<Name>;
}
