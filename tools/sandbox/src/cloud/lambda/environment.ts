import { fork } from 'node:child_process';
import type { EventEmitter } from 'node:events';
import type { Readable } from 'node:stream';
import { Worker } from 'node:worker_threads';

export interface Invocation {
  readonly requestId: string;
  readonly arn: string;
  /** Milliseconds since the epoch. */
  readonly deadline: number;
  readonly payload: string;
}

export interface FunctionError {
  readonly errorType: string;
  readonly errorMessage: string;
  readonly trace?: readonly string[];
}

export type Outcome = (
  | { readonly payload: string; readonly error?: undefined }
  | { readonly error: FunctionError; readonly payload?: undefined }
) & {
  /** The most that its environment has used so far. Only a process has a figure of its own. */
  readonly memoryMb?: number;
};

/** Threads start sooner and take less memory. */
export type Isolation = 'threads' | 'processes';

/** One of Lambda's execution environments: it serves one invocation at a time, and keeps its memory between them. */
export interface Environment {
  readonly isAlive: () => boolean;
  invoke(invocation: Invocation): Promise<Outcome>;
  /** Ends it at once. An invocation that is running fails with `error`. */
  end(error: FunctionError): Promise<void>;
}

export const timedOut = (seconds: number): FunctionError => ({
  errorType: 'Sandbox.Timedout',
  errorMessage: `Task timed out after ${seconds.toFixed(2)} seconds`,
});

interface Options {
  readonly variables: Record<string, string>;
  readonly memoryMb: number;
  readonly isolation?: Isolation;
  readonly log: (text: string | Buffer) => void;
}

interface Runner extends EventEmitter {
  readonly stdout: Readable | null;
  readonly stderr: Readable | null;
  postMessage(invocation: Invocation): unknown;
  terminate(): unknown;
}

function startRunner({ variables: env, memoryMb, isolation }: Options): Runner {
  const bootstrap = new URL('bootstrap.mjs', import.meta.url);
  if (isolation !== 'processes') {
    const resourceLimits = { maxOldGenerationSizeMb: memoryMb };
    return new Worker(bootstrap, { env, execArgv: [], resourceLimits, stdout: true, stderr: true });
  }
  const child = fork(bootstrap, { env, execArgv: [`--max-old-space-size=${memoryMb}`], silent: true });
  return Object.assign(child, {
    postMessage: (invocation: Invocation) => child.send(invocation),
    terminate: () => child.kill('SIGKILL'),
  });
}

export function startEnvironment(options: Options): Environment {
  const worker = startRunner(options);
  let alive = true;
  let settle: ((outcome: Outcome) => void) | undefined;

  async function end(error: FunctionError): Promise<void> {
    alive = false;
    settle?.({ error });
    await worker.terminate();
  }

  for (const stream of [worker.stdout, worker.stderr]) stream?.on('data', options.log);
  worker.on('message', (outcome: Outcome) => settle?.(outcome));
  worker.on('error', (thrown: unknown) => {
    const { name, message, stack } = thrown instanceof Error ? thrown : new Error(String(thrown));
    options.log(`Uncaught exception: ${stack}\n`);
    void end({ errorType: name, errorMessage: message, trace: stack?.split('\n') });
  });
  worker.on('exit', (status: number | null) => {
    void end({ errorType: 'Runtime.ExitError', errorMessage: `Runtime exited with error: exit status ${status}` });
  });

  return {
    isAlive: () => alive,
    end,
    invoke(invocation) {
      const allowed = invocation.deadline - Date.now();
      const timer = setTimeout(() => void end(timedOut(allowed / 1000)), allowed);
      worker.postMessage(invocation);
      return new Promise<Outcome>((resolve) => (settle = resolve)).finally(() => clearTimeout(timer));
    },
  };
}
