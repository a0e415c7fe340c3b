import { tolerate } from '../../aws/errors.ts';
import { NotYet } from '../../model/progress.ts';
import { basePolicy } from '../../resources/kms/key-policy.ts';
import { portable } from '../../resources/network-context.ts';
import { replicaRegions, type BackupKey } from '../../state/copies/seal-index.ts';
import { KEY_PART } from '../../state/secrets/cluster-key.ts';
import { TAG, toTagList } from '../../tags.ts';
import { copyFailed, type CopyContext } from './context.ts';

/** The replica has no owner's tags, so that no stack deletes it and a cluster restored under any may use it. */
async function create({ kms, settings, spec, owner }: CopyContext, key: BackupKey, region: string, mark: string) {
  const tags = { ...spec.tags, [TAG.part]: KEY_PART, [TAG.allow]: owner.cluster, [TAG.copy]: mark };
  const replicating = kms.ReplicateKey({
    KeyId: key.metadata.KeyId,
    ReplicaRegion: region,
    Description: `Unseals the copies of Drover cluster ${owner.cluster} (${settings.region}/${owner.stack})`,
    Policy: basePolicy(settings),
    Tags: portable(toTagList(tags)).map(({ Key, Value }) => ({ TagKey: Key, TagValue: Value })),
    // The account keeps PutKeyPolicy, which this Lambda does not have.
    BypassPolicyLockoutSafetyCheck: true,
  });
  await tolerate(replicating, 'exists');
}

/** Gives a multi-Region key a replica in `region`, if it can have one. Returns once that is usable. */
export async function replicateKey(context: CopyContext, key: BackupKey, region: string, mark: string): Promise<void> {
  const { progress, settings, kmsIn } = context;
  const { KeyId, MultiRegion } = key.metadata;
  if (!replicaRegions(key).includes(region)) {
    if (!MultiRegion || key.borrowed || region === settings.region) return;
    await create(context, key, region, mark);
    await progress.report(`Replicated the unseal key to ${region}`);
  }
  await progress.poll('replica', 360, async () => {
    const found = await tolerate(kmsIn(region).DescribeKey({ KeyId }), 'not-found');
    const state = found?.KeyMetadata?.KeyState ?? 'Creating';
    if (state === 'Enabled') return true;
    const message = `The replica of the unseal key ${KeyId} in ${region} is in the state ${state}.`;
    const failure = copyFailed(message, 'Cancel its deletion if one is scheduled, and enable it.');
    if (state !== 'Creating' && state !== 'Updating') throw failure;
    return new NotYet({ code: 'COPY_FAILED', message, hint: 'Drover tries again every 15 minutes.' });
  });
}
