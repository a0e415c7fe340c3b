import { writeApi } from '@drover/core/api';
import { apiHandler } from '../api.ts';
import {
  acm,
  connect,
  dynamodb,
  ec2,
  elb,
  globalQuotas,
  iam,
  kms,
  pricing,
  presigningS3,
  quotas,
  route53,
  s3,
  s3In,
  secretsManager,
  sfn,
  ssm,
} from '../clients.ts';
import { lambdaRuntime } from '../runtime.ts';

const runtime = lambdaRuntime('write');
const aws = connect(runtime.settings, {
  acm,
  dynamodb,
  ec2,
  elb,
  globalQuotas,
  iam,
  kms,
  pricing,
  presigningS3,
  quotas,
  route53,
  s3,
  s3In,
  secretsManager,
  sfn,
  ssm,
});

export const handler = apiHandler(writeApi(runtime, aws), runtime);
