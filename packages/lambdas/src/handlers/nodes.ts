import { nodesWorker } from '@drover/core/steps';
import {
  connect,
  dynamodb,
  ec2,
  ec2Once,
  ec2In,
  kmsIn,
  s3In,
  elb,
  kms,
  presigningS3,
  s3,
  secretsManager,
  ssm,
} from '../clients.ts';
import { lambdaRuntime } from '../runtime.ts';
import { workerHandler } from '../worker.ts';

const runtime = lambdaRuntime('nodes');
const aws = connect(runtime.settings, {
  dynamodb,
  ec2,
  ec2Once,
  ec2In,
  kmsIn,
  s3In,
  elb,
  kms,
  presigningS3,
  s3,
  secretsManager,
  ssm,
});

export const handler = workerHandler(nodesWorker(runtime, aws), runtime);
