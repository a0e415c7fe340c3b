import * as sdk from '@aws-sdk/client-eventbridge';
import { bindCalls, type Calls, type Sender } from './calls.ts';

const COMMANDS = {
  DisableRule: sdk.DisableRuleCommand,
  EnableRule: sdk.EnableRuleCommand,
  PutEvents: sdk.PutEventsCommand,
};

export type EventBridge = Calls<typeof COMMANDS>;

export const eventBridgeCalls = (client: Sender): EventBridge => bindCalls(client, COMMANDS);
