import { credentialsApi } from '@drover/core/api';
import { apiHandler } from '../api.ts';
import { connect, dynamodb, kms, presigningS3, s3, sfn, ssm } from '../clients.ts';
import { lambdaRuntime } from '../runtime.ts';

const runtime = lambdaRuntime('credentials');
const aws = connect(runtime.settings, { dynamodb, kms, presigningS3, s3, sfn, ssm });

export const handler = apiHandler(credentialsApi(runtime, aws), runtime);
