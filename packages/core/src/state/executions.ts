import { tolerate } from '../aws/errors.ts';
import type { StepFunctions } from '../aws/step-functions.ts';
import type { OperationRecord } from '../model/operations.ts';
import type { WorkflowInput } from '../model/phases.ts';
import { workflowOf } from '../operation-kinds.ts';
import type { Settings } from '../settings.ts';

/** An operation is one execution, named by its id, or a chain of them, each named with its first round too. */
export interface Executions {
  /** Safe to repeat. */
  start(operation: OperationRecord): Promise<void>;
  /** Step Functions' own word, such as RUNNING or ABORTED; undefined if there is no such execution. */
  status(operation: OperationRecord): Promise<string | undefined>;
  /** In milliseconds since the epoch; undefined unless the execution has ended. */
  stoppedAt(operation: OperationRecord): Promise<number | undefined>;
}

export function stepFunctionsExecutions(sfn: StepFunctions, workflows: Settings['workflows']): Executions {
  const nameOf = (id: string, round: number): string => (round === 0 ? id : `${id}-round-${round}`);
  const describeLeg = ({ id, kind }: OperationRecord, round: number) => {
    const executionArn = `${workflows[workflowOf(kind)].replace(':stateMachine:', ':execution:')}:${nameOf(id, round)}`;
    return tolerate(sfn.DescribeExecution({ executionArn }), 'not-found');
  };
  // An execution records its successor and then starts it. Asked in this order, they never both seem to be absent.
  const describe = async (operation: OperationRecord) => {
    if (!operation.leg) return describeLeg(operation, 0);
    const previous = await describeLeg(operation, operation.leg.previous);
    return previous?.status === 'RUNNING'
      ? previous
      : ((await describeLeg(operation, operation.leg.round)) ?? previous);
  };
  return {
    async start({ id, kind, cluster, leg }) {
      const round = leg?.round ?? 0;
      const input = JSON.stringify({ cluster, operation: id, outcome: { round } } satisfies WorkflowInput);
      await tolerate(
        sfn.StartExecution({ stateMachineArn: workflows[workflowOf(kind)], name: nameOf(id, round), input }),
        'exists',
      );
    },
    status: async (operation) => (await describe(operation))?.status,
    stoppedAt: async (operation) => (await describe(operation))?.stopDate?.getTime(),
  };
}
