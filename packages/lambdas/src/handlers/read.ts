import { createApi } from '@drover/core/api/read';
import { apiHandler } from '../api.ts';
import { lambdaRuntime } from '../runtime.ts';

export const handler = apiHandler(createApi, lambdaRuntime('read'));
