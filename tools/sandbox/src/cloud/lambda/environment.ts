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

export type Outcome =
  | { readonly payload: string; readonly error?: undefined }
  | { readonly error: FunctionError; readonly payload?: undefined };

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

export function startEnvironment(options: {
  readonly variables: Record<string, string>;
  readonly memoryMb: number;
  readonly log: (text: string | Buffer) => void;
}): Environment {
  const worker = new Worker(new URL('bootstrap.ts', import.meta.url), {
    env: options.variables,
    execArgv: [],
    resourceLimits: { maxOldGenerationSizeMb: options.memoryMb },
    stdout: true,
    stderr: true,
  });
  let alive = true;
  let settle: ((outcome: Outcome) => void) | undefined;

  async function end(error: FunctionError): Promise<void> {
    alive = false;
    settle?.({ error });
    await worker.terminate();
  }

  for (const stream of [worker.stdout, worker.stderr]) stream.on('data', options.log);
  worker.on('message', (outcome: Outcome) => settle?.(outcome));
  worker.on('error', (thrown: unknown) => {
    const { name, message, stack } = thrown instanceof Error ? thrown : new Error(String(thrown));
    options.log(`Uncaught exception: ${stack}\n`);
    void end({ errorType: name, errorMessage: message, trace: stack?.split('\n') });
  });
  worker.on('exit', (status) => {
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
