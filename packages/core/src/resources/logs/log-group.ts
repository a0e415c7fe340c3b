import { tolerate } from '../../aws/errors.ts';
import { DroverError } from '../../errors.ts';
import type { ResourceKinds } from '../../model/resources.ts';
import { TAG } from '../../tags.ts';
import { change } from '../eventual-consistency.ts';
import { portableTags, type NetworkContext } from '../network-context.ts';
import type { ResourceKind, SoftwareResourceContext } from '../resource-kind.ts';
import { imported, TAGS } from '../terraform/imported.ts';

/** The listing is sorted by name, so a group comes before all others that start with its name. */
async function find(
  { aws }: NetworkContext,
  name: string,
): Promise<{ retentionInDays?: number; kmsKeyId?: string } | undefined> {
  const { logGroups } = await aws.logs.DescribeLogGroups({ logGroupNamePrefix: name, limit: 1 });
  return logGroups?.find(({ logGroupName }) => logGroupName === name);
}

const arnOf = ({ settings: { partition, region, account } }: NetworkContext, name: string): string =>
  `arn:${partition}:logs:${region}:${account}:log-group:${name}`;

/** A group's name has no cluster id, so a released cluster of this name may still write in it. */
async function isReleased(context: SoftwareResourceContext<NetworkContext>, name: string): Promise<boolean> {
  const ids = await context.releasedIds();
  if (ids.length === 0 || !(await find(context, name))) return false;
  const { tags } = await context.aws.logs.ListTagsForResource({ resourceArn: arnOf(context, name) });
  return ids.includes(tags?.[TAG.clusterId] ?? '');
}

export const logGroup: ResourceKind<ResourceKinds['log-group']> = {
  async prepare(context, { name: logGroupName, keepDays: retentionInDays }) {
    const { logs } = context.aws;
    const [{ company }, resourceArn] = [context.settings, arnOf(context, logGroupName)];
    if (await isReleased(context, logGroupName)) {
      throw new DroverError({
        code: 'NAME_TAKEN',
        message: `The log group ${logGroupName} belongs to a cluster of this name that was released.`,
        hint: 'Give this cluster another name, or delete that log group once the other cluster is gone.',
      });
    }
    const tags = Object.fromEntries(portableTags(context, 'logs').map(({ Key, Value }) => [Key, Value]));
    const found = await find(context, logGroupName);
    if (found) {
      // A group that an earlier cluster has left still has that cluster's id, for which the nodes' boundary denies it.
      const { tags: present = {} } = await logs.ListTagsForResource({ resourceArn });
      if (Object.entries(tags).some(([key, value]) => present[key] !== value))
        await logs.TagResource({ resourceArn, tags });
    } else {
      await change(context, () => logs.CreateLogGroup({ logGroupName, tags, kmsKeyId: company?.keyArn }));
    }
    if (found?.retentionInDays !== retentionInDays)
      await change(context, () => logs.PutRetentionPolicy({ logGroupName, retentionInDays }));
    return resourceArn;
  },

  async remove(context, { name, retain }) {
    if (await isReleased(context, name)) return [];
    if (!retain) await tolerate(context.aws.logs.DeleteLogGroup({ logGroupName: name }), 'not-found');
    const kept = retain ? await find(context, name) : undefined;
    const reason = `logs.retain keeps it, and its events expire after ${kept?.retentionInDays} days`;
    return kept ? [{ kind: 'log group', id: name, name, reason }] : [];
  },

  async imports(context, { name }) {
    const found = await find(context, name);
    if (!found || (await isReleased(context, name))) return [];
    const given = { name, retention_in_days: found.retentionInDays, kms_key_id: found.kmsKeyId };
    return [imported('aws_cloudwatch_log_group', name.replace(/.*\//, ''), name, given, { ignored: TAGS })];
  },
};
