import { required } from '@drover/core';
import {
  beginsNewRound,
  FAILURE_PHASE,
  HAND_OVER_PHASE,
  hasRounds,
  RETRIERS,
  ROUND_START,
  type Phase,
  type Retrier,
  type Worker,
} from '@drover/core/model';
import { Duration, RemovalPolicy } from 'aws-cdk-lib';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import { LogGroup, type RetentionDays } from 'aws-cdk-lib/aws-logs';
import * as sfn from 'aws-cdk-lib/aws-stepfunctions';
import { LambdaInvoke } from 'aws-cdk-lib/aws-stepfunctions-tasks';
import { Construct } from 'constructs';
import { acknowledge } from './acknowledge.ts';

const retryOf = (retrier: Retrier): sfn.RetryProps => ({
  errors: [...retrier.errors],
  interval: Duration.seconds(retrier.intervalSeconds),
  backoffRate: retrier.backoffRate,
  maxAttempts: retrier.maxAttempts,
  maxDelay: retrier.maxDelaySeconds === undefined ? undefined : Duration.seconds(retrier.maxDelaySeconds),
  jitterStrategy: retrier.jitter ? sfn.JitterType.FULL : undefined,
});

/** A last resort for one round: each wait has its own deadline, and a long roll is handed from execution to execution. */
const TIMEOUT = Duration.hours(12);

interface WorkflowProps {
  readonly stateMachineName: string;
  readonly phases: readonly Phase[];
  readonly workers: Readonly<Record<Worker, IFunction>>;
  readonly logRetention: RetentionDays;
}

/** A state machine that calls each phase's step until it is done, and records the failure if one fails. */
export class Workflow extends Construct {
  readonly stateMachine: sfn.StateMachine;
  readonly #workers: WorkflowProps['workers'];

  constructor(scope: Construct, id: string, props: WorkflowProps) {
    super(scope, id);
    this.#workers = props.workers;

    const failed = new sfn.Fail(this, 'Failed', { errorPath: '$.error.Error', causePath: '$.error.Cause' });
    const recordFailure = this.#task(FAILURE_PHASE, { error: sfn.JsonPath.objectAt('$.error') });
    this.#repeatUntilDone(FAILURE_PHASE, recordFailure, failed);
    // If recording fails too, the execution still ends with the first error.
    recordFailure.addCatch(failed, { resultPath: sfn.JsonPath.DISCARD });

    const phases: Phase[] = [...props.phases, ...(hasRounds(props.phases) ? [HAND_OVER_PHASE] : [])];
    const tasks = new Map(
      phases.map((phase) => [phase.name, this.#task(phase).addCatch(recordFailure, { resultPath: '$.error' })]),
    );
    const taskOf = (name = ''): sfn.TaskStateBase => required(tasks.get(name), `the phase "${name}"`);
    const succeeded = new sfn.Succeed(this, 'Succeeded');
    phases.forEach((phase, index) => {
      const next = props.phases[index + 1];
      const choice = this.#repeatUntilDone(phase, taskOf(phase.name), next ? taskOf(next.name) : succeeded);
      const jumps = phase.jumps?.flatMap((jump) =>
        beginsNewRound(phases, phase.name, jump) ? [jump, HAND_OVER_PHASE.name] : jump,
      );
      for (const jump of jumps ?? []) choice.when(sfn.Condition.stringEquals('$.outcome.jump', jump), taskOf(jump));
    });
    const first = hasRounds(phases)
      ? new sfn.Choice(this, 'Carrying on?')
          .when(sfn.Condition.numberGreaterThan('$.outcome.round', 0), taskOf(ROUND_START))
          .otherwise(taskOf(phases[0]?.name))
      : taskOf(phases[0]?.name);

    const destination = new LogGroup(this, 'Logs', {
      // Under this prefix, log groups share one entry in the account's size-limited log delivery policy.
      logGroupName: `/aws/vendedlogs/states/${props.stateMachineName}`,
      retention: props.logRetention,
      removalPolicy: RemovalPolicy.DESTROY,
    });
    this.stateMachine = new sfn.StateMachine(this, 'StateMachine', {
      stateMachineName: props.stateMachineName,
      definitionBody: sfn.DefinitionBody.fromChainable(first),
      timeout: TIMEOUT,
      logs: { destination, level: sfn.LogLevel.ALL },
    });
    acknowledge(this, 'SF2', 'The phases run in sequence and the history times each, so a trace would add nothing.');
    acknowledge(this, 'IAM5', "Log delivery has no ARN to name, and CDK's grant covers each worker's versions.");
  }

  #task(phase: Phase, moreInput: object = {}): LambdaInvoke {
    const task = new LambdaInvoke(this, phase.name, {
      lambdaFunction: this.#workers[phase.worker],
      payload: sfn.TaskInput.fromObject({
        cluster: sfn.JsonPath.stringAt('$.cluster'),
        operation: sfn.JsonPath.stringAt('$.operation'),
        round: sfn.JsonPath.numberAt('$.outcome.round'),
        phase: phase.name,
        ...moreInput,
      }),
      payloadResponseOnly: true,
      resultPath: '$.outcome',
      retryOnServiceExceptions: false,
    });
    for (const retrier of RETRIERS) task.addRetry(retryOf(retrier));
    return task;
  }

  #repeatUntilDone(phase: Phase, task: sfn.TaskStateBase, next: sfn.IChainable): sfn.Choice {
    const wait = new sfn.Wait(this, `${phase.name}: wait`, { time: sfn.WaitTime.secondsPath('$.outcome.waitSeconds') });
    const choice = new sfn.Choice(this, `${phase.name}: done?`)
      .when(sfn.Condition.booleanEquals('$.outcome.done', false), wait.next(task))
      .otherwise(next);
    task.next(choice);
    return choice;
  }
}
