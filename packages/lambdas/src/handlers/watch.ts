import type { WatchedEvent } from '@drover/core/model';
import { createWatch } from '@drover/core/monitor';
import middy from '@middy/core';
import { connect, dynamodb, ec2, elb, eventBridge, kms, presigningS3, s3, sfn, ssm } from '../clients.ts';
import { withMetrics } from '../metrics.ts';
import { errorFields, lambdaRuntime, logContext } from '../runtime.ts';

const runtime = withMetrics(lambdaRuntime('watch'));
const aws = connect(runtime.settings, { dynamodb, ec2, elb, eventBridge, kms, presigningS3, s3, sfn, ssm });
const watch = createWatch(runtime, aws);

export const handler = middy<WatchedEvent>({ timeoutEarlyInMillis: 0 })
  .use(logContext<WatchedEvent>(runtime.logger, ({ Records }) => ({ queuedEvents: Records?.length })))
  .onError(({ error }) => {
    const errors: unknown[] = error instanceof AggregateError ? error.errors : [error];
    for (const one of errors) runtime.log.error('The check failed', errorFields(one));
  })
  .handler((event) => watch(event));
