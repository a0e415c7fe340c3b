import { AwsError } from '../../gateway/aws-error.ts';
import type { Gateway, ServiceHandler } from '../../gateway/types.ts';
import { jsonOf, jsonReply } from '../../gateway/wire.ts';
import type { Execution } from './execution.ts';
import type { Workflows } from './workflows.ts';

interface Input {
  readonly stateMachineArn?: string;
  readonly executionArn?: string;
  readonly name?: string;
  readonly input?: string;
  readonly error?: string;
  readonly cause?: string;
  readonly statusFilter?: string;
  readonly reverseOrder?: boolean;
  readonly maxResults?: number;
  readonly nextToken?: string;
}

function page(key: string, items: readonly object[], { maxResults, nextToken }: Input): object {
  const start = Number(nextToken ?? 0);
  const end = start + Math.min(maxResults || 100, 1000);
  return { [key]: items.slice(start, end), nextToken: end < items.length ? String(end) : undefined };
}

/** The Step Functions API. */
export function statesService(gateway: Pick<Gateway, 'authorize'>, workflows: Workflows): ServiceHandler {
  function executionOf({ executionArn }: Input): Execution {
    const found = workflows.executions().find(({ description }) => description.executionArn === executionArn);
    if (!found) throw new AwsError('ExecutionDoesNotExist', `Execution Does Not Exist: '${executionArn}'`);
    return found;
  }

  const actions: Readonly<Record<string, (input: Input) => object>> = {
    StartExecution({ stateMachineArn = '', name, input }) {
      const { executionArn, startDate } = workflows.start({ stateMachineArn, name, input }).description;
      return { executionArn, startDate };
    },
    DescribeExecution: (input) => executionOf(input).description,
    StopExecution(input) {
      const execution = executionOf(input);
      execution.stop({ error: input.error, cause: input.cause });
      return { stopDate: execution.description.stopDate };
    },
    GetExecutionHistory(input) {
      const { history } = executionOf(input);
      return page('events', input.reverseOrder ? history.toReversed() : history, input);
    },
    ListExecutions(input) {
      const matching = workflows
        .executions()
        .map(({ description }) => description)
        .filter(({ stateMachineArn }) => stateMachineArn === input.stateMachineArn)
        .filter(({ status }) => status === (input.statusFilter ?? status));
      return page('executions', matching.toReversed(), input);
    },
    ListStateMachines(input) {
      const machines = workflows.machines().map(({ arn, name }) => ({ stateMachineArn: arn, name, type: 'STANDARD' }));
      return page('stateMachines', machines, input);
    },
  };

  return async (request) => {
    const action = actions[request.action];
    if (!action) throw new AwsError('UnknownOperationException', `The sandbox has no states:${request.action}.`);
    const input = jsonOf(request) as Input;
    const resource = input.executionArn ?? input.stateMachineArn ?? '*';
    await gateway.authorize(request.principal, `states:${request.action}`, resource);
    return jsonReply(action(input));
  };
}
