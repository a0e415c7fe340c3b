import { PolicyStatement } from 'aws-cdk-lib/aws-iam';

/** What the SSM agent needs. AmazonSSMManagedInstanceCore would also let a node read every parameter. */
export const agentStatements = (): PolicyStatement[] => [
  new PolicyStatement({
    actions: [
      'ssm:UpdateInstanceInformation',
      'ssmmessages:CreateControlChannel',
      'ssmmessages:OpenControlChannel',
      'ssmmessages:CreateDataChannel',
      'ssmmessages:OpenDataChannel',
      // Agents before 3.3.40 get their commands this way.
      'ec2messages:AcknowledgeMessage',
      'ec2messages:DeleteMessage',
      'ec2messages:FailMessage',
      'ec2messages:GetEndpoint',
      'ec2messages:GetMessages',
      'ec2messages:SendReply',
    ],
    resources: ['*'],
  }),
];
