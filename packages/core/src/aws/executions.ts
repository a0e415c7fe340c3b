import { DescribeExecutionCommand, StartExecutionCommand } from '@aws-sdk/client-sfn';
import type { Settings } from '../settings.ts';
import type { OperationRecord } from '../state/records.ts';
import type { WorkflowInput } from '../workflow/phases.ts';
import { bindCalls, type Sender } from './calls.ts';
import { tolerate } from './errors.ts';

/** Each operation is one execution, named by the operation's id. */
export interface Executions {
  /** Safe to repeat. */
  start(operation: OperationRecord): Promise<void>;
  /** Step Functions' own word, such as RUNNING or ABORTED; undefined if there is no such execution. */
  status(operation: OperationRecord): Promise<string | undefined>;
  /** In milliseconds since the epoch; undefined unless the execution has ended. */
  stoppedAt(operation: OperationRecord): Promise<number | undefined>;
}

export function stepFunctionsExecutions(client: Sender, workflows: Settings['workflows']): Executions {
  const sfn = bindCalls(client, { StartExecution: StartExecutionCommand, DescribeExecution: DescribeExecutionCommand });
  const describe = ({ id, kind }: OperationRecord) => {
    const executionArn = `${workflows[kind].replace(':stateMachine:', ':execution:')}:${id}`;
    return tolerate(sfn.DescribeExecution({ executionArn }), 'not-found');
  };
  return {
    async start({ id, kind, cluster }) {
      const input = JSON.stringify({ cluster, operation: id, outcome: { round: 0 } } satisfies WorkflowInput);
      await tolerate(sfn.StartExecution({ stateMachineArn: workflows[kind], name: id, input }), 'exists');
    },
    status: async (operation) => (await describe(operation))?.status,
    stoppedAt: async (operation) => (await describe(operation))?.stopDate?.getTime(),
  };
}
