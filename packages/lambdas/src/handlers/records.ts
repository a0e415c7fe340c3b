import { createWorker } from '@drover/core/workers/records';
import { lambdaRuntime } from '../runtime.ts';
import { workerHandler } from '../worker.ts';

export const handler = workerHandler(createWorker, lambdaRuntime('records'));
