import { createWorker } from '@drover/core/workers/pins';
import { lambdaRuntime } from '../runtime.ts';
import { workerHandler } from '../worker.ts';

export const handler = workerHandler(createWorker, lambdaRuntime('pins'));
