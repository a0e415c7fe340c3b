import { recordsWorker } from '@drover/core/steps';
import { connect, dynamodb, eventBridge, kms, s3, sfn, ssm } from '../clients.ts';
import { lambdaRuntime } from '../runtime.ts';
import { workerHandler } from '../worker.ts';

const runtime = lambdaRuntime('records');
const aws = connect(runtime.settings, { dynamodb, eventBridge, kms, s3, sfn, ssm });

export const handler = workerHandler(recordsWorker(runtime, aws), runtime);
