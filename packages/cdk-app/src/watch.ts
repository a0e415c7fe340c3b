import { DEMAND_CHECK_SECONDS, demandRuleName, SPOT_WARNING, STATE_CHANGE, STEP_SECONDS } from '@drover/core/model';
import { Duration, Stack } from 'aws-cdk-lib';
import { Rule, RuleTargetInput, Schedule, type IRuleTarget } from 'aws-cdk-lib/aws-events';
import { LambdaFunction } from 'aws-cdk-lib/aws-events-targets';
import { PolicyDocument, Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { EventSourceMapping, type IFunction } from 'aws-cdk-lib/aws-lambda';
import { Queue } from 'aws-cdk-lib/aws-sqs';
import { Construct } from 'constructs';
import { sendEvents } from './policies/queue.ts';
import type { PolicyScope } from './policies/scope.ts';

interface WatchProps {
  readonly handler: IFunction;
  readonly queueName: string;
  readonly limits: PolicyScope;
}

/** With a role, a company's key need only defer to IAM. A queue's policy would need the key to admit EventBridge too. */
function queueTarget(scope: Construct, queue: Queue, limits: PolicyScope): IRuleTarget {
  const conditions = { StringEquals: { 'aws:SourceAccount': Stack.of(scope).account } };
  const role = new Role(scope, 'SenderRole', {
    assumedBy: new ServicePrincipal('events.amazonaws.com', { conditions }),
    inlinePolicies: { drover: new PolicyDocument({ statements: sendEvents(limits) }) },
  });
  return { bind: () => ({ arn: queue.queueArn, role }) };
}

/**
 * Sets off the check of the clusters: on a schedule, which also makes up for any event that is lost, and on EC2's events.
 * Returns the queue of the events that could not be acted on.
 */
export function createWatch(parent: Construct, { handler, queueName, limits }: WatchProps): Queue {
  const scope = new Construct(parent, 'Watch');
  new Rule(scope, 'Schedule', { schedule: Schedule.rate(Duration.minutes(5)), targets: [new LambdaFunction(handler)] });
  // The Lambdas switch this one on for as long as a cluster has `autoscale`, so that no other stack pays for it.
  new Rule(scope, 'Demand', {
    ruleName: demandRuleName(limits.stack),
    enabled: false,
    schedule: Schedule.rate(Duration.seconds(DEMAND_CHECK_SECONDS)),
    targets: [new LambdaFunction(handler, { event: RuleTargetInput.fromObject({ demand: true }) })],
  });

  // Nothing reads this queue, so its alarm ends when its messages expire.
  const deadLetters = new Queue(scope, 'DeadLetters', { enforceSSL: true, retentionPeriod: Duration.days(1) });
  const queue = new Queue(scope, 'Queue', {
    queueName,
    enforceSSL: true,
    retentionPeriod: Duration.hours(6),
    // AWS advises six times the function's time-out, but a retry that late would come after the scheduled check.
    visibilityTimeout: Duration.seconds(STEP_SECONDS + 30),
    deadLetterQueue: { queue: deadLetters, maxReceiveCount: 5 },
  });
  // Lambda's polling is billed for each mapping, even when idle, so spot warnings share this one.
  new EventSourceMapping(scope, 'Batches', {
    target: handler,
    eventSourceArn: queue.queueArn,
    batchSize: 1000,
    // On a quiet queue Lambda may wait up to 20 seconds all the same.
    maxBatchingWindow: Duration.seconds(5),
    maxConcurrency: 2,
    reportBatchItemFailures: true,
  });

  const [source, targets] = [['aws.ec2'], [queueTarget(scope, queue, limits)]];
  const detail = { state: ['stopped', 'terminated'] };
  new Rule(scope, 'StateChanges', { eventPattern: { source, detailType: [STATE_CHANGE], detail }, targets });
  new Rule(scope, 'SpotWarnings', { eventPattern: { source, detailType: [SPOT_WARNING] }, targets });
  return deadLetters;
}
