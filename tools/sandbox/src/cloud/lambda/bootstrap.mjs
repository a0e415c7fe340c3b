// Plays Lambda's Node.js runtime, in a worker thread or a process. It is plain JavaScript because loading Node's
// TypeScript reader would add to the time and memory of every cold start.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { parentPort } from 'node:worker_threads';

const { LAMBDA_TASK_ROOT = '', _HANDLER = '', ...variables } = process.env;
const [file, exported = ''] = _HANDLER.split('.');
const path = ['mjs', 'js', 'cjs'].map((ending) => join(LAMBDA_TASK_ROOT, `${file}.${ending}`)).find(existsSync);
if (!path) throw named('Runtime.ImportModuleError', `Cannot find module '${file}'`);
const handler = (await import(pathToFileURL(path).href))[exported];

function named(name, message) {
  return Object.assign(new Error(message), { name });
}

async function invoke({ requestId, arn, deadline, payload }) {
  try {
    if (!handler) throw named('Runtime.HandlerNotFound', `${_HANDLER} is undefined or not exported`);
    const result = await handler(JSON.parse(payload), {
      awsRequestId: requestId,
      invokedFunctionArn: arn,
      functionName: variables.AWS_LAMBDA_FUNCTION_NAME,
      functionVersion: variables.AWS_LAMBDA_FUNCTION_VERSION,
      memoryLimitInMB: variables.AWS_LAMBDA_FUNCTION_MEMORY_SIZE,
      getRemainingTimeInMillis: () => Math.max(0, deadline - Date.now()),
    });
    return { payload: JSON.stringify(result ?? null) };
  } catch (thrown) {
    const { name, message, stack = '' } = thrown instanceof Error ? thrown : named(typeof thrown, String(thrown));
    return { error: { errorType: name, errorMessage: message, trace: stack.split('\n') } };
  }
}

/** On Linux, maxRSS would count the memory of the parent at the time of the fork. */
function peakMemoryMb() {
  if (process.platform !== 'linux') return process.resourceUsage().maxRSS / 1024;
  return Number(/VmHWM:\s*(\d+)/.exec(readFileSync('/proc/self/status', 'utf8'))[1]) / 1024;
}

if (parentPort) {
  parentPort.on('message', async (invocation) => parentPort.postMessage(await invoke(invocation)));
} else {
  process.on('message', async (invocation) =>
    process.send({ ...(await invoke(invocation)), memoryMb: peakMemoryMb() }),
  );
  process.on('disconnect', () => process.exit());
}
