import { arnOf } from '../../gateway/account.ts';
import type { ResourceType, ResourceTypes } from './deployer.ts';

const named: ResourceType<unknown> = (_, name) => ({ ref: name });

/** Names for the template to refer to. Nothing in the sandbox reads the table's stream or judges an alarm. */
export const MONITORING_TYPES: ResourceTypes = {
  'AWS::CloudWatch::Alarm': (_, name) => ({ ref: name, attributes: { Arn: arnOf('cloudwatch', `alarm:${name}`) } }),
  'AWS::CloudWatch::Dashboard': (_, name) => ({
    ref: name,
    update: { properties: ['DashboardBody'], apply: () => undefined },
  }),
  'AWS::Lambda::EventSourceMapping': named,
  'AWS::SNS::Topic': (_, name) => ({ ref: arnOf('sns', name) }),
  'AWS::SNS::TopicPolicy': named,
};
