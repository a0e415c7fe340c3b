import * as sdk from '@aws-sdk/client-kms';
import { bindCalls, type Calls, type Sender } from './calls.ts';

export type { KeyMetadata } from '@aws-sdk/client-kms';

const COMMANDS = {
  CreateAlias: sdk.CreateAliasCommand,
  CreateKey: sdk.CreateKeyCommand,
  DeleteAlias: sdk.DeleteAliasCommand,
  DescribeKey: sdk.DescribeKeyCommand,
  EnableKeyRotation: sdk.EnableKeyRotationCommand,
  GetKeyPolicy: sdk.GetKeyPolicyCommand,
  ListAliases: sdk.ListAliasesCommand,
  ListKeys: sdk.ListKeysCommand,
  ListResourceTags: sdk.ListResourceTagsCommand,
  PutKeyPolicy: sdk.PutKeyPolicyCommand,
  ReplicateKey: sdk.ReplicateKeyCommand,
  ScheduleKeyDeletion: sdk.ScheduleKeyDeletionCommand,
};

export type Kms = Calls<typeof COMMANDS>;

export const kmsCalls = (client: Sender): Kms => bindCalls(client, COMMANDS);
