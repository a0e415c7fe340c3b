import * as sdk from '@aws-sdk/client-cloudwatch-logs';
import { bindCalls, type Calls, type Sender } from './calls.ts';

const COMMANDS = {
  CreateLogGroup: sdk.CreateLogGroupCommand,
  DeleteLogGroup: sdk.DeleteLogGroupCommand,
  DescribeLogGroups: sdk.DescribeLogGroupsCommand,
  ListTagsForResource: sdk.ListTagsForResourceCommand,
  PutRetentionPolicy: sdk.PutRetentionPolicyCommand,
  TagResource: sdk.TagResourceCommand,
};

export type CloudWatchLogs = Calls<typeof COMMANDS>;

export const cloudWatchLogsCalls = (client: Sender): CloudWatchLogs => bindCalls(client, COMMANDS);
