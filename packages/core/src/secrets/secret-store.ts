import { DeleteParameterCommand, GetParameterCommand, PutParameterCommand } from '@aws-sdk/client-ssm';
import { bindCalls, type Sender } from '../aws/calls.ts';
import { tolerate } from '../aws/errors.ts';
import type { Authority } from '../security/authority.ts';
import type { ReplyKey } from '../security/reply-key.ts';
import { secretsPath, type Settings } from '../settings.ts';
import { ownerTags, toTagList, type Owner } from '../tags.ts';

/** A cluster's only stored secrets, in one parameter. All others are derived from the seed. */
export interface RootSecrets {
  readonly format: number;
  readonly seed: string;
  readonly authority: Authority;
  readonly replyKey: ReplyKey;
}

export interface SecretStore {
  nameOf(owner: Owner): string;
  get(owner: Owner): Promise<RootSecrets | undefined>;
  /** The first write wins, so a step that runs twice cannot replace secrets that are in use. */
  create(owner: Owner, secrets: RootSecrets): Promise<void>;
  remove(owner: Owner): Promise<void>;
}

export function parameterSecrets(client: Sender, settings: Settings): SecretStore {
  const ssm = bindCalls(client, {
    GetParameter: GetParameterCommand,
    PutParameter: PutParameterCommand,
    DeleteParameter: DeleteParameterCommand,
  });
  const nameOf = (owner: Owner): string => `${secretsPath(owner.stack)}/${owner.cluster}/${owner.clusterId}/root`;
  return {
    nameOf,
    async get(owner) {
      const found = await tolerate(ssm.GetParameter({ Name: nameOf(owner), WithDecryption: true }), 'not-found');
      return found?.Parameter?.Value === undefined ? undefined : (JSON.parse(found.Parameter.Value) as RootSecrets);
    },
    async create(owner, secrets) {
      const put = ssm.PutParameter({
        Name: nameOf(owner),
        Type: 'SecureString',
        KeyId: settings.keyArn,
        Value: JSON.stringify(secrets),
        Tags: toTagList(ownerTags(owner)),
      });
      await tolerate(put, 'exists');
    },
    async remove(owner) {
      await tolerate(ssm.DeleteParameter({ Name: nameOf(owner) }), 'not-found');
    },
  };
}
