// Runs in a worker thread, where it plays Lambda's Node.js runtime.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { parentPort } from 'node:worker_threads';
import type { Invocation, Outcome } from './environment.ts';

type Handler = (event: unknown, context: object) => unknown;

const { LAMBDA_TASK_ROOT = '', _HANDLER = '', ...variables } = process.env;
const [file, exported = ''] = _HANDLER.split('.');
const path = ['mjs', 'js', 'cjs'].map((ending) => join(LAMBDA_TASK_ROOT, `${file}.${ending}`)).find(existsSync);
if (!path) throw named('Runtime.ImportModuleError', `Cannot find module '${file}'`);
const handler = ((await import(pathToFileURL(path).href)) as Record<string, Handler | undefined>)[exported];

function named(name: string, message: string): Error {
  return Object.assign(new Error(message), { name });
}

async function invoke({ requestId, arn, deadline, payload }: Invocation): Promise<Outcome> {
  try {
    if (!handler) throw named('Runtime.HandlerNotFound', `${_HANDLER} is undefined or not exported`);
    const result = await handler(JSON.parse(payload), {
      awsRequestId: requestId,
      invokedFunctionArn: arn,
      functionName: variables['AWS_LAMBDA_FUNCTION_NAME'],
      functionVersion: variables['AWS_LAMBDA_FUNCTION_VERSION'],
      memoryLimitInMB: variables['AWS_LAMBDA_FUNCTION_MEMORY_SIZE'],
      getRemainingTimeInMillis: () => Math.max(0, deadline - Date.now()),
    });
    return { payload: JSON.stringify(result ?? null) };
  } catch (thrown) {
    const { name, message, stack = '' } = thrown instanceof Error ? thrown : named(typeof thrown, String(thrown));
    return { error: { errorType: name, errorMessage: message, trace: stack.split('\n') } };
  }
}

parentPort?.on('message', (invocation: Invocation) => {
  void invoke(invocation).then((outcome) => parentPort?.postMessage(outcome));
});
