import { createApi } from '@drover/core/api/write';
import { apiHandler } from '../api.ts';
import { lambdaRuntime } from '../runtime.ts';

export const handler = apiHandler(createApi, lambdaRuntime('write'));
