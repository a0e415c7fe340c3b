import { arnOf } from '../../gateway/account.ts';
import type { Gateway, ServiceHandler } from '../../gateway/types.ts';
import { AwsError } from '../../gateway/aws-error.ts';
import { formOf, toXml, xmlReply } from '../../gateway/wire.ts';
import type { Outputs } from './deployer.ts';
import { STACK_NAME } from './template.ts';

/** As much of CloudFormation's API as it takes to find the stack's outputs. */
export function describeStacks(
  gateway: Pick<Gateway, 'authorize'>,
  outputs: () => Outputs,
  stack = STACK_NAME,
): ServiceHandler {
  const StackId = arnOf('cloudformation', `stack/${stack}/sandbox`);
  const CreationTime = new Date().toISOString();

  return async (request) => {
    const form = formOf(request);
    const name = form.get('StackName') ?? stack;
    if (form.get('Action') !== 'DescribeStacks') {
      throw new AwsError('InvalidAction', "The sandbox's CloudFormation answers only DescribeStacks.");
    }
    await gateway.authorize(request.principal, 'cloudformation:DescribeStacks', StackId);
    if (name !== stack && name !== StackId) {
      throw new AwsError('ValidationError', `Stack with id ${name} does not exist`);
    }
    const members = Object.entries(outputs()).map(([OutputKey, OutputValue]) =>
      toXml({ member: { OutputKey, OutputValue } }),
    );
    const member = { StackId, StackName: stack, CreationTime, StackStatus: 'CREATE_COMPLETE', Outputs: '' };
    const reply = xmlReply('DescribeStacksResponse', { DescribeStacksResult: { Stacks: { member } } });
    return { ...reply, body: reply.body.toString().replace('<Outputs>', (tag) => tag + members.join('')) };
  };
}
