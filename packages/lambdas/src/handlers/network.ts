import { networkWorker } from '@drover/core/steps';
import { connect, classicElb, dynamodb, ec2, elb, iam, kms, logs, route53, s3 } from '../clients.ts';
import { lambdaRuntime } from '../runtime.ts';
import { workerHandler } from '../worker.ts';

const runtime = lambdaRuntime('network');
const aws = connect(runtime.settings, { classicElb, dynamodb, ec2, elb, iam, kms, logs, route53, s3 });

export const handler = workerHandler(networkWorker(runtime, aws), runtime);
