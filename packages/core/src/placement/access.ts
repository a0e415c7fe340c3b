import type { KeyPairInfo } from '@aws-sdk/client-ec2';
import { findOne, type GroupLookup, type Kind } from './lookup.ts';

/** RunInstances takes only a key pair's name. */
const KEY_PAIR: Kind<KeyPairInfo> = { noun: 'key pair', idOf: (key) => key.KeyName, namesOf: () => [] };

async function checkKeyPair(lookup: GroupLookup): Promise<void> {
  const idOrName = lookup.group.keyName;
  if (idOrName === undefined) return;
  const wanted = { path: lookup.at('keyName'), idOrName, within: lookup.settings.region };
  findOne(lookup, KEY_PAIR, await lookup.account.keyPairs(), wanted);
}

async function checkPolicy(lookup: GroupLookup, arn: string, index: number): Promise<void> {
  if (await lookup.account.hasPolicy(arn)) return;
  const hint = "Give the full ARN, path included, of one of AWS's policies or of this account's.";
  lookup.refuse(lookup.at('iam', 'managedPolicies', index), `there is no policy ${arn}`, hint);
}

export async function checkAccess(lookup: GroupLookup): Promise<void> {
  const policies = lookup.group.iam.managedPolicies.map((arn, index) => checkPolicy(lookup, arn, index));
  await Promise.all([checkKeyPair(lookup), ...policies]);
}
