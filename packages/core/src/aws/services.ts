import type { Acm } from './acm.ts';
import type { ClassicElb } from './classic-elb.ts';
import type { CloudWatchLogs } from './cloudwatch-logs.ts';
import type { DynamoDb } from './dynamodb.ts';
import type { Ec2 } from './ec2.ts';
import type { Elb } from './elb.ts';
import type { EventBridge } from './eventbridge.ts';
import type { Iam } from './iam.ts';
import type { Kms } from './kms.ts';
import type { Pricing } from './pricing.ts';
import type { Route53 } from './route53.ts';
import type { PresigningS3, S3 } from './s3.ts';
import type { SecretsManager } from './secrets-manager.ts';
import type { ServiceQuotas } from './service-quotas.ts';
import type { Ssm } from './ssm.ts';
import type { StepFunctions } from './step-functions.ts';

interface Services {
  readonly acm: Acm;
  readonly classicElb: ClassicElb;
  readonly dynamodb: DynamoDb;
  readonly ec2: Ec2;
  readonly elb: Elb;
  readonly eventBridge: EventBridge;
  readonly iam: Iam;
  readonly kms: Kms;
  readonly logs: CloudWatchLogs;
  readonly pricing: Pricing;
  readonly quotas: ServiceQuotas;
  readonly route53: Route53;
  readonly s3: S3;
  readonly secretsManager: SecretsManager;
  readonly sfn: StepFunctions;
  readonly ssm: Ssm;
  /** EC2 without the SDK's own retries, for work that must not hold up the step beside which it runs. */
  readonly ec2Once: Ec2;
  /** Service Quotas in the region that keeps IAM's. */
  readonly globalQuotas: ServiceQuotas;
  readonly presigningS3: PresigningS3;
  /** These three reach the region of `backups.copyTo`. */
  readonly ec2In: (region: string) => Ec2;
  readonly kmsIn: (region: string) => Kms;
  readonly s3In: (region: string) => S3;
}

/** The services that some code calls. Each Lambda builds clients for just those, so its bundle holds no others. */
export type Aws<Names extends keyof Services = keyof Services> = Pick<Services, Names>;

/** Where a partition keeps IAM's quotas. */
export const globalRegion = (partition: string, region: string): string =>
  ({ aws: 'us-east-1', 'aws-cn': 'cn-north-1', 'aws-us-gov': 'us-gov-west-1' })[partition] ?? region;
