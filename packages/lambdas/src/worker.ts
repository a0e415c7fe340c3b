import type { StepInput, StepOutcome } from '@drover/core/workflow/phases';
import middy, { type MiddyfiedHandler } from '@middy/core';
import { errorFields, logContext, type LambdaRuntime } from './runtime.ts';

type CreateWorker = (runtime: LambdaRuntime) => (input: StepInput) => Promise<StepOutcome>;

/** Errors pass through unchanged: the state machine decides by their names whether to retry. */
export function workerHandler(create: CreateWorker, runtime: LambdaRuntime): MiddyfiedHandler<StepInput, StepOutcome> {
  const { log, logger } = runtime;
  const step = create(runtime);
  // After an early answer, a late step would thaw during the next invocation. Lambda's own time-out ends it for good.
  return middy<StepInput, StepOutcome>({ timeoutEarlyInMillis: 0 })
    .use(logContext<StepInput>(logger, ({ cluster, operation, phase }) => ({ cluster, operation, phase })))
    .after(({ response }) => {
      log.info(response?.done ? 'Step done' : 'Step waiting');
    })
    .onError(({ error }) => {
      log.error('Step failed', errorFields(error));
    })
    .handler((input) => step(input));
}
