import { machinesWorker } from '@drover/core/steps';
import { connect, dynamodb, ec2, elb, s3 } from '../clients.ts';
import { lambdaRuntime } from '../runtime.ts';
import { workerHandler } from '../worker.ts';

const runtime = lambdaRuntime('machines');
const aws = connect(runtime.settings, { dynamodb, ec2, elb, s3 });

export const handler = workerHandler(machinesWorker(runtime, aws), runtime);
