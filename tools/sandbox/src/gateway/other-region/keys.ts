import { ACCOUNT, OTHER_REGION, REGION } from '../account.ts';
import { AwsError } from '../aws-error.ts';
import type { Backend } from '../backend.ts';
import type { Guard } from '../iam/guard.ts';
import { resourceTags } from '../iam/needs.ts';
import { creationNeeds, type Keys } from '../services/kms.ts';
import type { Reply, ServiceHandler, ServiceRequest } from '../types.ts';
import { jsonOf, jsonReply } from '../wire.ts';

interface Input {
  readonly KeyId: string;
  readonly MultiRegion?: boolean;
  readonly ReplicaRegion?: string;
  readonly Policy: string;
  readonly Tags?: { TagKey: string; TagValue: string }[];
}

type Described = { KeyMetadata: { KeyId: string } };

export interface MultiRegionKeys {
  readonly here: ServiceHandler;
  readonly there: ServiceHandler;
  /** Gives each key its replica's policy and tags, and disables those without a replica. */
  failOver(): Promise<void>;
}

const arnThere = (keyId: string): string => `arn:aws:kms:${OTHER_REGION}:${ACCOUNT}:key/${keyId}`;

/** moto cannot decrypt with a multi-Region key, so it holds an ordinary one and the replica is a record here. */
export function multiRegionKeys(
  inner: ServiceHandler,
  { backend, guard, keys }: { backend: Backend; guard: Guard; keys: Keys },
): MultiRegionKeys {
  const replicas = new Map<string, Input | undefined>();

  function described(reply: Reply): Reply {
    const { KeyMetadata: key } = reply.status < 300 ? (jsonOf(reply) as Described) : {};
    if (!key || !replicas.has(key.KeyId)) return reply;
    const ReplicaKeys = replicas.get(key.KeyId) ? [{ Arn: arnThere(key.KeyId), Region: OTHER_REGION }] : [];
    return jsonReply({
      KeyMetadata: {
        ...key,
        MultiRegion: true,
        MultiRegionConfiguration: { MultiRegionKeyType: 'PRIMARY', ReplicaKeys },
      },
    });
  }

  async function create(request: ServiceRequest, { MultiRegion, ...input }: Input): Promise<Reply> {
    if (!MultiRegion) return inner(request);
    const role = `arn:aws:iam::${ACCOUNT}:role/aws-service-role/mrk.kms.amazonaws.com/AWSServiceRoleForKeyManagementServiceMultiRegionKeys`;
    const context = { 'iam:AWSServiceName': 'mrk.kms.amazonaws.com' };
    await guard.check(request, () => [{ action: 'iam:CreateServiceLinkedRole', resource: role, context }]);
    const reply = await inner({ ...request, body: Buffer.from(JSON.stringify(input)) });
    if (reply.status < 300) replicas.set((jsonOf(reply) as Described).KeyMetadata.KeyId, undefined);
    return described(reply);
  }

  async function replicate(request: ServiceRequest, input: Input): Promise<Reply> {
    const { KeyId, ReplicaRegion } = input;
    await guard.check(request, async () => [
      ...(await keys.needs(KeyId, ['ReplicateKey'], {})),
      ...creationNeeds(input, arnThere(KeyId)),
    ]);
    if (!replicas.has(KeyId))
      throw new AwsError('UnsupportedOperationException', `${KeyId} is not a multi-Region key.`);
    if (ReplicaRegion !== OTHER_REGION)
      throw new AwsError('ValidationException', `The sandbox replicates only from ${REGION} to ${OTHER_REGION}.`);
    if (replicas.get(KeyId)) throw new AwsError('AlreadyExistsException', `${KeyId} has a replica in ${OTHER_REGION}.`);
    replicas.set(KeyId, input);
    return jsonReply({ ReplicaKeyMetadata: { KeyId, Arn: arnThere(KeyId) } });
  }

  async function become(KeyId: string, replica: Input | undefined): Promise<void> {
    if (!replica) return void (await backend.json('kms', 'DisableKey', { KeyId }));
    const { Tags = [] } = await backend.json<Input>('kms', 'ListResourceTags', { KeyId });
    await backend.json('kms', 'UntagResource', { KeyId, TagKeys: Tags.map(({ TagKey }) => TagKey) });
    await backend.json('kms', 'TagResource', { KeyId, Tags: replica.Tags ?? [] });
    await backend.json('kms', 'PutKeyPolicy', { KeyId, PolicyName: 'default', Policy: replica.Policy });
  }

  return {
    async here(request) {
      if (request.action === 'CreateKey') return create(request, jsonOf(request) as Input);
      if (request.action === 'ReplicateKey') return replicate(request, jsonOf(request) as Input);
      return request.action === 'DescribeKey' ? described(await inner(request)) : inner(request);
    },
    async there(request) {
      if (request.action !== 'DescribeKey')
        throw new AwsError('UnsupportedOperationException', `In ${OTHER_REGION} the sandbox only describes keys.`);
      const { KeyId } = jsonOf(request) as Input;
      const replica = replicas.get(KeyId);
      if (!replica) throw new AwsError('NotFoundException', `Key '${arnThere(KeyId)}' does not exist`);
      const context = resourceTags((replica.Tags ?? []).map((tag) => ({ key: tag.TagKey, value: tag.TagValue })));
      const resourcePolicy = JSON.parse(replica.Policy) as object;
      await guard.check(request, () => [
        { action: 'kms:DescribeKey', resource: arnThere(KeyId), context, resourcePolicy },
      ]);
      return jsonReply({ KeyMetadata: { KeyId, Arn: arnThere(KeyId), KeyState: 'Enabled', MultiRegion: true } });
    },
    async failOver() {
      for (const [keyId, replica] of replicas) await become(keyId, replica);
      replicas.clear();
      keys.changed();
    },
  };
}
